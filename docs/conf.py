"""Build the manual as a site: sphinx-build -W docs docs/_build

The pages are plain Markdown, so that they also read well in the repository. Sphinx's directives are added here.
"""

import re

import mlmoc_core

project = "mlmoc"
release = mlmoc_core.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

default_role = "py:obj"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
# The other styles misread an entry for several names, such as "low, high : float".
napoleon_custom_sections = [("Attributes", "params_style")]
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "mlmoc"
html_favicon = "../assets/mlmoc_assets/static/logo.svg"
html_show_copyright = False


def with_contents(index):
    """The site's sidebar repeats the index: a part for each heading, with the pages that start its items."""
    for part in index.split("\n## ")[1:]:
        if pages := re.findall(r"^\d+\. \[.+?\]\(([\w-]+)\.md\)", part, re.MULTILINE):
            index += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {part.splitlines()[0]}", *pages, "```\n"])
    return index


def docstring_of(item):
    """The directive that stands in for one name in the reference's lists."""
    name, subject = item[1], mlmoc_core
    for part in name.split("."):
        subject = getattr(subject, part)
    directive = f"autofunction:: mlmoc_core.{name}"
    if isinstance(subject, type):
        kind = "autoexception" if issubclass(subject, Exception) else "autoclass"
        directive = f"{kind}:: mlmoc_core.{name}\n   :members:"
    return f"```{{eval-rst}}\n.. {directive}\n```\n"


def add_directives(app, page, source):
    if page == "index":
        source[0] = with_contents(source[0])
    elif page == "api":
        source[0] = re.sub(r"^- `([\w.]+)`$", docstring_of, source[0], flags=re.MULTILINE)


def look_in_the_package(app, doctree):
    """A docstring may name any public class or function without its module."""
    for node in doctree.findall(lambda node: getattr(node, "tagname", "") == "pending_xref"):
        if node.get("refdomain") == "py" and node["reftarget"] in mlmoc_core.__all__:
            node["py:module"] = "mlmoc_core"


def setup(app):
    app.connect("source-read", add_directives)
    app.connect("doctree-read", look_in_the_package)
