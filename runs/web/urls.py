"""Every page's address."""

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path
from django.views.generic import RedirectView

from runs.web import sign_in, status, tokens
from runs.web.compare import page as compare
from runs.web.compare import preferences, voting
from runs.web.judges import drafting, judge, measure, playground, replay
from runs.web.middleware.session import session
from runs.web.prompts import pages as prompts
from runs.web.prompts import preview as prompt_preview
from runs.web.review import audit, corrections, decisions, golds, tags
from runs.web.review import page as review
from runs.web.runs import downloads, improve, look, rescore, result, run, run_actions, run_list
from runs.web.runs.new_run import start
from runs.web.runs.new_run.suite import preview, preview_dbt, preview_results
from runs.web.suites import alerts, cases, connections, policy, suite

urlpatterns = [
    path("", run_list.index, name="runs"),
    path("runs/edit/", run_list.edit, name="runs-edit"),
    path("runs/archive/", run_list.archive, name="runs-archive"),
    path("runs/delete/", run_list.delete, name="runs-delete"),
    path("runs/new/", start.new_run, name="new-run"),
    path("runs/new/cost/", start.cost, name="new-run-cost"),
    path("runs/new/preview/", preview, name="new-run-preview"),
    path("runs/new/dbt/", preview_dbt, name="new-run-dbt"),
    path("runs/new/results/", preview_results, name="new-run-results"),
    path("runs/new/connection/", connections.test_typed, name="new-run-connection"),
    path("databases/<int:pk>/test/", connections.test_stored, name="database-test"),
    path("runs/<int:pk>/", run.show, name="run"),
    path("runs/<int:pk>/overview/", run.overview, name="run-overview"),
    path("runs/<int:pk>/count/", run.count, name="run-count"),
    path("runs/<int:pk>/breakdown/", run.slices, name="run-breakdown"),
    path("runs/<int:pk>/export.<slug:format>", downloads.results, name="export"),
    path("runs/<int:pk>/pause/", run_actions.pause, name="run-pause"),
    path("runs/<int:pk>/resume/", run_actions.resume, name="run-resume"),
    path("runs/<int:pk>/cancel/", run_actions.cancel, name="run-cancel"),
    path("runs/<int:pk>/close/", run_actions.close, name="run-close"),
    path("runs/<int:pk>/retry/", run_actions.retry, name="run-retry"),
    path("runs/<int:pk>/delete/", run_actions.delete, name="run-delete"),
    path("runs/<int:pk>/rescore/", rescore.rescore, name="run-rescore"),
    path("runs/<int:pk>/rescore-current/", rescore.rescore_current, name="rescore-current"),
    path("runs/<int:pk>/improve/", improve.improve, name="improve"),
    path("runs/<int:pk>/improve/cost/", improve.cost, name="improve-cost"),
    path("runs/<int:pk>/audit/", audit.show, name="audit"),
    path("runs/<int:pk>/audit/sample.csv", audit.worksheet, name="audit-worksheet"),
    path("runs/<int:pk>/audit/labels/", audit.take_labels, name="audit-labels"),
    path("runs/<int:pk>/decide/", decisions.decide_many, name="decide-many"),
    path("runs/<int:pk>/golds/", golds.show, name="run-golds"),
    path("runs/<int:pk>/tags/", tags.show, name="run-tags"),
    path("runs/<int:pk>/tags/propose/", tags.propose, name="run-propose-tags"),
    path("results/<int:pk>/", result.show, name="result"),
    path("results/<int:pk>/next/", result.neighbour, {"forward": True}, name="result-next"),
    path(
        "results/<int:pk>/previous/", result.neighbour, {"forward": False}, name="result-previous"
    ),
    path("results/<int:pk>/output/", result.whole_output, name="result-output"),
    path("results/<int:pk>/turns/", result.earlier_turns, name="result-turns"),
    path("results/<int:pk>/data/", look.panel, name="look"),
    path("results/<int:pk>/data/tables/", look.tables, name="look-tables"),
    path("results/<int:pk>/data/query/", look.query, name="look-query"),
    path("results/<int:pk>/decide/", decisions.decide, name="decide"),
    path("results/<int:pk>/tags/", tags.of_case, name="result-tags"),
    path("results/<int:pk>/gold/", corrections.gold, name="gold"),
    path("results/<int:pk>/example/", corrections.example, name="example"),
    path("compare/", compare.page, name="compare"),
    path("compare/report/", compare.html_report, name="compare-report"),
    path("compare/markdown/", compare.markdown, name="compare-markdown"),
    path("compare/preferences/", preferences.tab, name="preferences"),
    path("compare/preferences/ask/", preferences.ask, name="preference-ask"),
    path("compare/preferences/cost/", preferences.cost, name="preference-cost"),
    path("compare/preferences/pair/", preferences.pair_for_votes, name="preference-pair"),
    path("preferences/<int:pk>/", preferences.numbered, name="preference"),
    path("preferences/<int:pk>/delete/", preferences.delete, name="preference-delete"),
    path("preferences/<int:pk>/vote/", voting.page, name="vote"),
    path("preferences/<int:pk>/votes/", voting.cast, name="vote-cast"),
    path("review/", review.show, name="review"),
    path("review/sync/", review.sync, name="review-sync"),
    path("review/reviewers/", review.reviewers, name="reviewers"),
    path("suites/", suite.index, name="suites"),
    path("suites/<int:pk>/", suite.suite_page, name="suite"),
    path("suites/<int:pk>/suspects/", suite.suspects_page, name="suite-suspects"),
    path("suites/<int:pk>/baseline/", suite.set_baseline, name="suite-baseline"),
    path("suites/<int:pk>/alerts/", alerts.page, name="suite-alerts"),
    path("suites/<int:pk>/policy/", policy.choose, name="suite-policy"),
    path("suites/<int:pk>/draft-judge/", drafting.start, name="draft-judge"),
    path("suites/<int:pk>/cases/", cases.case_list, name="cases"),
    path("suites/<int:pk>/case/", cases.one_case, name="case"),
    path("suites/<int:pk>/corrections/", cases.correction_list, name="corrections"),
    path("suites/versions/<int:pk>/export.<slug:format>", downloads.suite, name="export-suite"),
    path("prompts/", prompts.index, name="prompts"),
    path("prompts/new/", prompts.edit, name="prompt-new"),
    path("prompts/preview/", prompt_preview.preview, name="prompt-preview"),
    path("prompts/<int:pk>/", prompts.show, name="prompt"),
    path("prompts/<int:pk>/edit/", prompts.edit, name="prompt-edit"),
    path("prompts/<int:pk>/archive/", prompts.archive, name="prompt-archive"),
    path("judges/", judge.index, name="judges"),
    path("judges/<int:pk>/", judge.show, name="judge"),
    path("judges/<int:pk>/cases/", judge.cases, name="judge-cases"),
    path("judges/<int:pk>/measure/", measure.measure, name="judge-measure"),
    path("judges/<int:pk>/scoring/", measure.progress, name="judge-scoring"),
    path("judges/drafts/<int:pk>/", drafting.show, name="judge-draft"),
    path("judges/<int:pk>/replay/", replay.replay, name="replay"),
    path("judges/<int:pk>/threshold/", replay.with_threshold, name="judge-threshold"),
    path("playground/", playground.playground, name="playground"),
    path("endpoints/<int:pk>/test/", playground.test_endpoint, name="endpoint-test"),
    path("endpoints/<int:pk>/test/<int:job>/", playground.endpoint_tested, name="endpoint-tested"),
    path("status/", status.show, name="status"),
    path("health/", status.health, name="health"),
    path("health", status.health),
    path("tokens/", tokens.show, name="tokens"),
    path("tokens/<int:pk>/revoke/", tokens.revoke, name="token-revoke"),
    path("sign-in/", LoginView.as_view(), name="login"),
    path("sign-in/<str:token>/", sign_in.follow_link, name="sign-in-link"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="logout"),
    path("invitation/<str:token>/", sign_in.accept_invitation, name="invitation"),
    path("password/", sign_in.change_password, name="password_change"),
    path("session/", session, name="session"),
    path("admin/login/", sign_in.admin_sign_in),
    path("admin/password_change/", RedirectView.as_view(pattern_name="password_change")),
]
