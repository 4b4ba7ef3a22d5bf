from runs.web import sign_in

urlpatterns = [
    *sign_in.urlpatterns,
]
