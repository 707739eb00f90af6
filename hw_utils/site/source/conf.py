"""Sphinx's settings for the website. Nothing is executed, and nothing is fetched."""

project = html_title = "Policy gradients, by hand"
extensions = ["myst_nb", "sphinx-mathjax-offline", "sphinx.ext.githubpages"]
exclude_patterns = ["extra"]
nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath", "deflist"]

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "use_fullscreen_button": False,
    "navbar_persistent": [],
    "footer_content_items": [],
}
html_context = {"default_mode": "auto"}
html_static_path = ["static"]
html_css_files = ["course.css"]
html_extra_path = ["extra"]
html_favicon = "static/icon.svg"
html_copy_source = False
html_use_index = False
