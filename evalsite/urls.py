from django.contrib import admin
from django.urls import include, path

admin.autodiscover()

urlpatterns = [
    path("", include("runs.web.urls")),
    path("", include("runs.api.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "runs.web.middleware.refusals.bad_request"
handler500 = "runs.web.status.server_error"
