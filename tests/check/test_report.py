import html
import io
import re
import string
import sys

import numpy as np
import pytest
from cases import A, graph_a

import tinygrad_fr as tg
from tinygrad_fr.check import wording
from tinygrad_fr.text.language import Phrase

AWKWARD_NAMES = ["w\\", "<a> <b>", "\\nabla", "{w", '"q"', "a&b", "∂é", "</script>", "$x^$"]


@pytest.fixture
def pyplot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")


def wrong(**options):
    return tg.compare(graph_a().L, {"dw": 3 * np.array(A.dL_dw), "db": A.dL_db}, **options)


def test_a_report_is_read_by_name_or_by_node():
    g = graph_a()
    report = tg.compare(g.L, {"dw": -np.array(A.dL_dw), g.b: A.dL_db})
    assert isinstance(report, tg.Report) and not report and report.first_wrong == "w"
    assert report[g.w] is report["w"] is report["dw"] and "b" in report and g.z not in report
    assert (report["w"].factor, report["w"].max_rel_error) == (-1, pytest.approx(2))
    assert report["b"].ok and report["b"].cause is report["b"].factor is None
    assert report["b"].max_rel_error < 1e-14
    with pytest.raises(KeyError, match="Did you mean 'w'"):
        report["W"]


def test_raise_if_wrong():
    with pytest.raises(AssertionError, match="1/m"):
        wrong().raise_if_wrong()
    with pytest.warns(UserWarning, match="Not checked: b"):
        tg.compare(graph_a().L, {"w": A.dL_dw}).raise_if_wrong()


def test_french():
    assert "le 1/m manque" in str(wrong(lang="fr"))
    tg.set_language("fr")
    assert "facteur" in wrong()._repr_html_() and wrong()["w"].cause == "factor"


def test_both_languages_fill_in_the_same_fields():
    def phrases(item):
        if isinstance(item, Phrase):
            yield item
        elif isinstance(item, (dict, tuple)):
            for each in item.values() if isinstance(item, dict) else item:
                yield from phrases(each)

    found = list(phrases({k: v for k, v in vars(wording).items() if k.isupper()}))
    assert len(found) > 50
    for phrase in found:
        en, fr = (
            {field for _, field, _, _ in string.Formatter().parse(t) if field} for t in phrase
        )
        assert en == fr, phrase


def test_hints_withhold_values_factors_and_formulas():
    g = graph_a()
    dL_da = np.array(A.dL_da)
    given = {"w": A.X.T @ dL_da, "b": 3 * A.dL_db, "z": [0.7, 0.7, 0.8]}
    report = tg.compare(g.L, given, hints_only=True)
    assert [v.cause for v in report] == ["activation_derivative", "factor", "unknown"]
    assert all(v.autograd is v.factor is v.max_rel_error is None for v in report)
    assert "layer 1" in report["w"].message
    for text in (str(report), re.sub("<.*?>", "", report._repr_html_())):
        assert not re.search(r"\d\.\d|a\(1|1/m", text)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_stay_text(name, pyplot):
    w = tg.tensor([1.0, 2.0], True, name)
    report = tg.compare(np.tanh(w).sum(), {name: [1, 1]})
    page = report._repr_html_()
    assert name in str(report) and "</script>" not in page and "<a>" not in page
    assert name in html.unescape(page)
    figure = report.heatmap()
    figure.savefig(io.BytesIO(), dpi=20)
    assert figure.subfigs[0].get_suptitle().startswith(name)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_print_on_a_narrow_console(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    report = tg.compare(graph_a().L, {"w": A.X.T @ A.dL_da}, lang="fr")
    print(report, report["w"])
    assert "?" not in str(report)


def test_a_long_report_shows_the_wrong_rows():
    weights = [tg.Value(1.0, f"w{i}") for i in range(300)]
    text = str(tg.compare(sum(weights), [1] * 299 + [-1], wrt=weights))
    assert "w299" in text and "(+260)" in text and len(text.splitlines()) < 60


def images(figure):
    return [image.get_array() for axes in figure.axes for image in axes.images]


def test_the_heat_map_shows_both_gradients_and_their_difference(pyplot):
    yours, autograd, difference = images(wrong().heatmap())
    np.testing.assert_allclose(
        np.vstack([yours, autograd, difference]), np.outer([3, 1, 2], A.dL_dw)
    )
    assert len(images(wrong().heatmap("w", "b"))) == 6


def test_the_heat_map_keeps_to_hints(pyplot):
    report = tg.compare(graph_a().L, {"w": [A.dL_dw[0], 5]}, hints_only=True)
    yours, mask = images(report.heatmap())
    assert yours[0, 1] == 5 and (mask != 0).tolist() == [[False, True]]


@pytest.mark.parametrize("given", [np.ones((2, 3, 4)), [np.nan, np.inf], 0, []])
def test_the_heat_map_of_any_gradient(given, pyplot):
    figure = tg.compare(graph_a().L, {"w": given}).heatmap()
    figure.savefig(io.BytesIO(), dpi=20)
    assert any(np.allclose(image, A.dL_dw) for image in images(figure) if image.shape == (1, 2))
