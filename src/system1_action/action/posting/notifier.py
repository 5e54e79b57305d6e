"""Telling GitHub: the comment, the commit status and the issue. A failure here loses no result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from system1_action.action.cancellation import Cancelled
from system1_action.action.posting.drift_issue import update_drift_issue
from system1_action.action.posting.results import Saved
from system1_action.action.step import Step
from system1_action.action.trust.target import Target, react_to
from system1_action.analysis.verdict import Exit, commit_state, exit_status
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.github.errors import Forbidden, GitHubError
from system1_action.github.posts import State, set_status, upsert_comment
from system1_action.output.change_view import ChangeView
from system1_action.output.verdict import verdict_of
from system1_action.runs.checked import Checked
from system1_action.runs.documents import RedactedReport

_WITHOUT_A_RUN = ("check", "compare")


@dataclass(frozen=True)
class Notifier:
    """Posts a target's result to GitHub."""

    step: Step
    target: Target

    def tell_result(self, result: RedactedReport, saved: Saved, *, is_stored: bool) -> Exit:
        verdict = verdict_of(result)
        self.step.console.say(verdict.text)
        posts: dict[str, Callable[[], object]] = {}
        if not (result.config.is_partial or result.is_of_forks_code):
            state: State = commit_state(result)
            headline = verdict.headline
            if saved.remarks.omits_subject and state == "success":
                state, headline = "pending", "The guard was not judged"
            posts["The comment"] = partial(self._comment, saved.summary)
            posts["The commit status"] = partial(self._status, state, headline)
            if self.step.inputs.drift_issue and result.split.watches_drift:
                posts["The drift issue"] = partial(self._drift_issue, result, saved)
        is_posted = self._post(saved.summary, posts)
        is_kept = is_stored and saved.is_complete and not self.step.console.has_failed
        return exit_status(result, is_published=is_posted and is_kept)

    def tell_change(self, text: str, result: Checked | None) -> bool:
        """Posts a check's comment, which a paid development run of the suite shares."""
        return self._post(text, {"The comment": partial(self._comment, text, checked=result)})

    def tell_paid_change(self, text: str, result: Checked, *, passes: bool) -> bool:
        state: State = "success" if passes else "failure"
        headline = ChangeView(result).headline
        self.step.console.say(headline)
        posts: dict[str, Callable[[], object]] = {
            "The comment": partial(self._comment, text, checked=result),
            "The commit status": partial(self._status, state, headline),
        }
        return self._post(text, posts)

    def tell_comparison(self, text: str) -> bool:
        return self._post(text, {"The comment": partial(self._comment, text)})

    def tell_absence(self, text: str, state: State) -> None:
        """Say that a commit was not evaluated, unless the comment shows that it once was."""
        settings = self.step.settings
        # A refused re-run, dispatch or part of a run must not wipe out a result that still stands.
        if self.step.event.attempt > 1 or not self.target.is_pull_event or settings.is_partial:
            return
        stands: list[bool] = []
        comment = {"The comment": lambda: stands.append(self._comment(text, is_result=False))}
        if settings.split.is_for_tuning:
            self._post(text, comment)
        if any(stands):
            react_to(self.step, "confused")
        else:
            self._post(text, {"The commit status": partial(self._status, state, "Not evaluated")})

    def _post(self, summary: str, posts: Mapping[str, Callable[[], object]]) -> bool:
        """Try each, and say if all went well. A failure is explained below the job summary."""
        event, is_complete = self.step.event, True
        is_outsider = self.target.source.fork or event.actor == "dependabot[bot]"
        is_read_only = event.name == "pull_request" and is_outsider
        try:
            with self.step.cancellation.interruptible():
                for what, send in posts.items():
                    try:
                        send()
                    except (GitHubError, Refusal) as error:
                        self.step.console.warn(f"{what} could not be posted. {error}")
                        summary += (
                            f"\n\n{what} could not be posted: {markdown_text(str(error), 600)}"
                        )
                        if is_read_only and isinstance(error, Forbidden):
                            summary += (
                                " That 403 is expected: a fork's workflow gets a read-only token."
                            )
                        else:
                            is_complete = False
                        self.step.console.set_summary(summary + "\n")
        except Cancelled:
            is_complete = False
        return is_complete

    def _comment(
        self, text: str, *, is_result: bool = True, checked: Checked | None = None
    ) -> bool:
        """Posts the comment. Returns whether another run's result was left in its place."""
        if not self.target.pull:
            return False
        event, settings = self.step.event, self.step.settings
        mode = self.step.inputs.mode
        kind = mode if mode == "compare" else settings.split
        link, commit = event.run_link, self.target.source.commit
        stamp, waiting = f"<!-- measured {commit} -->", f"<!-- waiting {commit} -->"
        if checked:
            stamp = f"<!-- base {checked.base_commit} -->{stamp}"
        # A check that waits and the run that ends the wait can finish in either order.
        is_waiting = checked is not None and checked.status == "waiting"
        ending = f"{link}\n\n{waiting if is_waiting else stamp}" if is_result else link
        posted = upsert_comment(
            self.step.repo,
            self.target.pull.number,
            marker=f"<!-- system1 {settings.name} {kind} -->",
            text=self.step.console.without_secrets(text.rstrip() + ending),
            order=event.run_id,
            unless_it_ends_with=stamp if is_waiting or not is_result else None,
            whenever_it_ends_with=waiting if is_result and not is_waiting else None,
        )
        self.step.console.set_outputs(comment_url=posted.url)
        if posted.superseded:
            self.step.console.say("The comment shows another run's result, and was left as it is.")
        return posted.superseded

    def _status(self, state: State, description: str) -> None:
        step, inputs, settings = self.step, self.step.inputs, self.step.settings
        commit, into = self.target.source.commit, self.target.base
        if commit and inputs.commit_status and inputs.mode not in _WITHOUT_A_RUN:
            # An author picks the base, so a pass on its floors must not stand for the default's.
            base = f"/{into.ref}" if into and into.ref != step.default_branch else ""
            context = f"system1/{settings.name}/{settings.split}{base}"
            url = step.event.run_url
            set_status(
                step.repo, commit, state, context=context, description=description, target_url=url
            )

    def _drift_issue(self, audit: RedactedReport, saved: Saved) -> None:
        if not self.step.cancellation.is_requested:
            update_drift_issue(self.step, audit, saved.calls, saved.remarks.notes)
