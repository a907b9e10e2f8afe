from django.contrib.auth.views import LogoutView
from django.urls import path

from apps.accounts.permissions import Permission, needs
from apps.accounts.views import account, admin, login

urlpatterns = [
    path("login/", login.Login.as_view(), name="login"),
    path("logout/", needs(Permission.VIEW)(LogoutView.as_view()), name="logout"),
    path("account/", account.account, name="account"),
    path("account/password/", account.password, name="password"),
    path("tokens/<int:pk>/revoke/", account.revoke, name="revoke"),
    path("users/", admin.users, name="users"),
    path("users/new/", admin.user, name="new_user"),
    path("users/<int:pk>/", admin.user, name="user"),
    path("audit/", admin.audit_log, name="audit"),
]
