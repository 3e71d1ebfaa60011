"""Hold an edit that an agent proposes to the standard of `--fix`. Nothing is written."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path

from ...analysis.models import Finding
from ...environments.uv import InstallError
from ...execution.trials import Stopped
from ...findings.moves.assessing import Assessor
from ...findings.moves.comparing import EnvironmentPair
from ...findings.running.checks import running_project
from ...manifests.config.settings import Settings
from ...repair.candidates.models import Break, Candidate
from ...repair.candidates.proposed import proposed_candidate
from ...repair.certainty.files import ReleaseFiles
from ...repair.protected import Protection
from ...repair.proving.breaks import Breaks, Situation
from ...repair.proving.prover import Prover
from ...repair.proving.reading import Reading
from ...repair.proving.trials import Trial, Trials
from ...support.errors import CouldNotFindOut, InputError
from ...support.progress import Progress
from .choosing import Chooser
from .fixing import Fixer, Fixing
from .proving import situation_of

Replacements = Sequence[tuple[str, str, str]]
"""Each is a file, some text that it has once, and what is to take its place."""


class _Proposal(Breaks):
    """Has no candidate but the proposed one of each file."""

    def __init__(self, situation: Situation, old: Trial, edits: Replacements) -> None:
        super().__init__(situation, old)
        contents: dict[str, bytes] = {}
        for name, before, after in edits:
            file = self.files.get(name := Path(name).as_posix())
            if file is None or file.source.role == "test":
                raise InputError(
                    f"{name} is a test, or no Python file of the project. An edit is proved by the "
                    "tests as they are. Give the path from the project's folder."
                )
            text, encoding = contents.get(name, file.draft.original), file.draft.before.encoding
            ending = "\r\n" if b"\r\n" in text else "\n"
            was, now = (
                one.replace("\r\n", "\n").replace("\n", ending).encode(encoding, "replace")
                for one in (before, after)
            )
            if text.count(was) != 1 or was == now:
                raise InputError(
                    f"{name} has the old text {text.count(was)} times. Give text that it has once "
                    "and that changes, before you make the edit."
                )
            contents[name] = text.replace(was, now)
        self._candidates_given = list(self._proposed(situation, contents))

    def _proposed(self, at: Situation, contents: Mapping[str, bytes]) -> Iterator[Candidate]:
        package, sides = next(iter(at.sides.items()))
        for name, content in contents.items():
            told = {"kind": "test-failed", "severity": "breaking", "path": package, "message": ""}
            finding = Finding.model_validate({**told, "file": name, "releases": ()})
            use = Break(finding, package, sides, self.files[name], (), "", at.project)
            yield proposed_candidate(use, content)

    def find(
        self, reading: Reading, active: Sequence[Candidate]
    ) -> Iterator[tuple[Hashable, list[Candidate]]]:
        return ((candidate, [candidate]) for candidate in self._candidates_given)


def prove_edit(
    edits: Replacements,
    old: str | None,
    new: str | None,
    settings: Settings,
    progress: Progress,
) -> str:
    """Whether the edits, all together, are proved, and by what or why not."""
    if settings.command is None or not edits:
        raise InputError("Give some edits, and the command that runs the tests.")
    with EnvironmentPair(*Chooser(settings, progress, b"").sides(old, new, None), False) as pair:
        assessor = Assessor(pair, [settings.project])
        fixing, running = (
            Fixing(assessor.assess(assessor.read())),
            running_project(settings, progress),
        )
        files = ReleaseFiles(pair.new.snapshots, settings, fixing.assessed.snapshots)
        fixer = Fixer(assessor, True, Protection(settings.project), files)
        situation = situation_of(fixing, fixer, running)
        if not situation.sides:
            raise InputError("No package that the project imports differs between the two sides.")
        assert running.tests
        before, after = map(running.tests.runner, (pair.baseline, pair.target))
        if not (before and after):
            raise CouldNotFindOut("One side cannot be installed. `apiwitness upgrade` says why.")
        try:
            with Trials(before, after, progress) as trials:
                return _answer(trials.sandboxed(), situation, edits)
        except (Stopped, InstallError) as error:
            raise CouldNotFindOut(f"The edit could not be tried. {error}") from error


def _answer(trials: Trials, situation: Situation, edits: Replacements) -> str:
    proposal = _Proposal(situation, trials.old(2)[0], edits)
    if (start := trials.start({})) is None:
        raise CouldNotFindOut("The command gives no result on the new side, even without the edit.")
    prover = Prover(trials, proposal, start)
    proved = prover.prove()
    if proved and not prover.refused:
        return f"Proved. {proved[0].proof} Nothing was written.\n"
    reasons = (f"{c.use.file.name}: {why.reason}." for c, why in prover.refused.items())
    return "\n".join(["Not proved.", *reasons, prover.stopped]).strip() + "\n"
