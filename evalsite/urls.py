from django.contrib import admin
from django.urls import include, path

admin.autodiscover()

urlpatterns = [
    path("", include("runs.web.urls")),
    path("admin/", admin.site.urls),
]
