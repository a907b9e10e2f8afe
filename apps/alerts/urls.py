from django.urls import path

from apps.alerts import forms
from apps.alerts.views import channels, incidents

urlpatterns = [
    path("incidents/", incidents.incidents, name="incidents"),
    path("incidents/<int:pk>/changed/", incidents.incident_changed, name="incident_changed"),
    path("incidents/<int:pk>/acknowledge/", incidents.act, {"action": forms.Acknowledge}, name="acknowledge"),
    path("incidents/<int:pk>/assign/", incidents.act, {"action": forms.Assign}, name="assign"),
    path("incidents/<int:pk>/comment/", incidents.act, {"action": forms.Comment}, name="comment"),
    path("incidents/<int:pk>/silence/", incidents.act, {"action": forms.Silence}, name="silence"),
    path("incidents/<int:pk>/resolve/", incidents.act, {"action": forms.Resolve}, name="resolve"),
    path("incidents/of/<path:name>/", incidents.table_incidents, name="table_incidents"),
    # Channels
    path("channels/", channels.channels, name="channels"),
    path("channels/new/<slug:kind>/", channels.add_channel, name="add_channel"),
    path("channels/<int:pk>/", channels.channel, name="channel"),
    path("channels/<int:pk>/edit/", channels.edit_channel, name="edit_channel"),
    path("channels/<int:pk>/test/", channels.send_test, name="send_test"),
    path("channels/<int:pk>/retry/", channels.retry, name="retry"),
    path("channels/<int:pk>/discard/", channels.discard, name="discard"),
    path("channels/<int:pk>/delete/", channels.delete_channel, name="delete_channel"),
]
