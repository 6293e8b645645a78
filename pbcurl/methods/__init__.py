"""What is trained and what is exported: one file for each value of `method=`."""

from typing import TYPE_CHECKING

from pbcurl.settings import KindFiles

if TYPE_CHECKING:  # listing the names needs no JAX
    from pbcurl.methods.base import Method

METHODS: "KindFiles[Method]" = KindFiles(
    "method", __name__, ["pac_bayes", "holdout", "contrastive", "supervised"]
)
