from runs.web import result, run, run_actions, run_list, sign_in

urlpatterns = [
    *sign_in.urlpatterns,
    *run_list.urlpatterns,
    *run.urlpatterns,
    *run_actions.urlpatterns,
    *result.urlpatterns,
]
