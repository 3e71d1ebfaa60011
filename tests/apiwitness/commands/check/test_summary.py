"""The first screen of `check`, from reports that are built in memory."""

from apiwitness import Project
from apiwitness.analysis.models import Citation, Finding, Uses
from apiwitness.findings.models import PackageReport, ReleaseReport, Report, Unchecked


def package(name="lib", verdict="compatible", findings=(), **more):
    old = ReleaseReport(
        version="1.0", python="3.11", state="ok", verdict="compatible", supported=True
    )
    reason = "" if verdict == "compatible" else "Lacks `f`."
    new = old.model_copy(update={"version": "2.0", "verdict": verdict, "reason": reason})
    return PackageReport(
        name=name,
        requirement=name,
        supports=">=1",
        window="==1.0" if reason else ">=1.0,<=2.0",
        asked=True,
        releases=(old, new),
        findings=tuple(findings),
        uses=Uses(files=3, checked=107, unresolved=2),
        **more,
    )


def missing(name, line, severity="breaking"):
    return Finding(
        kind="missing-name",
        severity=severity,
        path=name,
        file="a.py",
        line=line,
        releases=("2.0",),
        message=f"`{name}` does not exist",
    )


def words(*packages):
    return " ".join(Project.render(Report.of(packages)).split())


def test_a_clean_check_says_so_and_what_it_rests_on():
    said = words(package(), package("other"))
    assert said.startswith("On the 4 releases tried, none of your 214 uses is affected.")
    assert "Checked 214 uses in 3 files; 4 more could not be followed" in said


def test_a_doubt_or_a_gap_is_never_called_unaffected():
    assert "uses is seen to break" in words(package(findings=[missing("lib.f", 1, "risky")]))
    said = words(
        package(
            verdict="unknown",
            unchecked=(Unchecked(path="b.py", text="b.py could not be read: bad"),),
        )
    )
    assert said.startswith("No break was found in 107 uses, but not all could be checked.")
    assert "b.py could not be read: bad" in said


def test_findings_are_grouped_by_cause():
    said = words(package("lib", "incompatible", (missing("lib.f", n) for n in range(1, 41))))
    assert "lib >=1 ==1.0 incompatible 2.0: Lacks f." in said
    assert "does not exist, on lib 2.0 (40 places: a.py:1, a.py:2, a.py:3 and 37 more)." in said


def test_only_a_named_document_gets_its_table_of_names():
    cited = Citation(
        written="Old", path=None, real="never", releases=(), instead=(), file="d.md", line=1
    )
    found = Report(packages=(package(citations=(cited,), citations_looked_at=("2.0",)),))
    named = found.model_copy(update={"named_documents": ("d.md",)})
    assert ["no, not in any" in Project.render(one) for one in (found, named)] == [False, True]


def test_thousands_of_findings_fit_one_screen_and_details_has_them_all():
    packages = tuple(
        package(f"p{p}", "incompatible", (missing(f"p{p}.f{n}", n + 1) for n in range(100)))
        for p in range(12)
    )
    short = Project.render(Report.of(packages))
    assert (len(short.splitlines()) < 60, "1,195 more: --details" in short) == (True, True)
    whole = Project.render(Report(packages=packages, details=True), "markdown")
    assert whole.count("does not exist") == 1200
