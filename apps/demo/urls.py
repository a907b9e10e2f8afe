from django.urls import path

from apps.demo.views import late_file

urlpatterns = [path("demo/late-file/", late_file.send_late_file, name="late_file")]
