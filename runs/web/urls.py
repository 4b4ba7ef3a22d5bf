from runs.web import (
    compare,
    ping,
    playground,
    result,
    run,
    run_actions,
    run_list,
    sign_in,
    suite,
    suites,
)

urlpatterns = [
    *playground.urlpatterns,
    *ping.urlpatterns,
    *sign_in.urlpatterns,
    *run_list.urlpatterns,
    *run.urlpatterns,
    *run_actions.urlpatterns,
    *result.urlpatterns,
    *compare.urlpatterns,
    *suites.urlpatterns,
    *suite.urlpatterns,
]
