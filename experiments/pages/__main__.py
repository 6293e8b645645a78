"""Rewrite the generated blocks of README.md and docs/ in place.

python -m experiments.pages
"""

from experiments.pages import ROOT, pages, refreshed

for page in pages():
    old = page.read_text(encoding="utf-8")
    if (new := refreshed(old)) != old:
        page.write_text(new, encoding="utf-8")
        print(f"Rewrote {page.relative_to(ROOT)}")
