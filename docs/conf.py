import os
import shutil
from importlib.metadata import version as installed_version
from pathlib import Path

HERE = Path(__file__).parent

project = "somics"
author = "The somics developers"
copyright = "2027, the somics developers"
release = installed_version("somics")

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.intersphinx",
    "sphinx.ext.napoleon",
    "sphinx.ext.viewcode",
    "sphinxcontrib.bibtex",
]
exclude_patterns = ["_build", "jupyter_execute"]
default_role = "literal"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
napoleon_use_rtype = False
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # the tests execute them
html_theme = "furo"
html_title = "somics"

bibtex_bibfiles = ["references.bib"]
bibtex_reference_style = "author_year"

plot_pre_code = "import scanpy as sc\nimport somics as som"
plot_formats = [("png", 90)]
plot_rcparams = {"savefig.bbox": "tight"}
plot_apply_rcparams = True
plot_include_source = True
plot_html_show_formats = False
plot_html_show_source_link = False

# Links to other manuals need the network, which a local build may lack.
if "READTHEDOCS" in os.environ:
    intersphinx_mapping = {
        "anndata": ("https://anndata.readthedocs.io/en/stable/", None),
        "matplotlib": ("https://matplotlib.org/stable/", None),
        "mudata": ("https://mudata.readthedocs.io/stable/", None),
        "numpy": ("https://numpy.org/doc/stable/", None),
        "pandas": ("https://pandas.pydata.org/docs/", None),
        "python": ("https://docs.python.org/3/", None),
        "scanpy": ("https://scanpy.readthedocs.io/en/stable/", None),
    }

# Sphinx reads only below this folder.
shutil.copytree(HERE.parent / "notebooks", HERE / "notebooks", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
