"""Signing in and out."""

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path

from runs.accounts import links


@login_not_required
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    user = links.redeem(token)
    if user is None:
        messages.error(request, "This link has been used or has expired.")
        return redirect("login")
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect("/")


urlpatterns = [
    path("sign-in/", LoginView.as_view(), name="login"),
    path("sign-in/<str:token>/", follow_link, name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="logout"),
]
