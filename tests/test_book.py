"""What every notebook must be for `make book` to run it."""

import nbformat
import pytest
from sphinx_external_toc.parsing import parse_toc_yaml

from book.build import ROOT

NOTEBOOKS = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("book/*.ipynb")])


def test_no_page_is_left_out_of_the_book():
    pages = {
        path.relative_to(ROOT).with_suffix("").as_posix() for path in [*NOTEBOOKS, *ROOT.glob("book/*.md")]
    }
    assert pages == set(parse_toc_yaml(ROOT / "_toc.yml"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_takes_a_budget_and_stores_no_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    assert 'budget = "quick"' in parameters.source
    assert not any(cell.get("outputs") for cell in notebook.cells)
    assert "widgets" not in notebook.metadata
