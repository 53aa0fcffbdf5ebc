"""JUnit XML stays well formed, whatever a failure says."""

from xml.etree import ElementTree

from opgen.verify.report import Result, as_junit


def test_junit():
    message = 'x < 1 & "y" \x1b[31m ]]> 算子'
    results = [
        Result("good", "passed", passed=3, seconds=1.5),
        Result("bad", "failed", message, failures=["a case"], repeat="opgen test bad"),
        Result("other", "skipped", "no threads"),
        Result("opgen test", "error", "first\nsecond"),
    ]
    (suite,) = ElementTree.fromstring(as_junit(results, {"soc": "Ascend910B1"}))
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    cases = suite.findall("testcase")
    assert [[child.tag for child in case] for case in cases] == [[], ["failure"], ["skipped"], ["error"]]
    assert cases[1][0].get("message") == message.replace("\x1b", "?")
    assert "To repeat: opgen test bad" in cases[1][0].text
