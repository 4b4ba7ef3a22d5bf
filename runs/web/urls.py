from runs.web import sign_in, status
from runs.web.compare import page as compare
from runs.web.judges import judge, ping, playground, replay
from runs.web.review import audit, corrections, decisions
from runs.web.review import page as review
from runs.web.runs import downloads, new_run, rescore, result, run, run_actions, run_list
from runs.web.suites import cases, suite, suite_list

urlpatterns = [
    *new_run.urlpatterns,
    *cases.urlpatterns,
    *downloads.urlpatterns,
    *playground.urlpatterns,
    *ping.urlpatterns,
    *sign_in.urlpatterns,
    *status.urlpatterns,
    *run_list.urlpatterns,
    *run.urlpatterns,
    *run_actions.urlpatterns,
    *rescore.urlpatterns,
    *result.urlpatterns,
    *compare.urlpatterns,
    *suite_list.urlpatterns,
    *suite.urlpatterns,
    *audit.urlpatterns,
    *corrections.urlpatterns,
    *decisions.urlpatterns,
    *judge.urlpatterns,
    *replay.urlpatterns,
    *review.urlpatterns,
]
