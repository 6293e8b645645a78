"""The tables of docs/results.md, but for the audit's."""

from statistics import fmean

from experiments.pages.cells import (
    DATA,
    RISKS,
    bold,
    bound,
    bounds,
    duration,
    load,
    machines,
    memory,
    nats,
    risk,
    risk_bound,
    risks,
    table,
)

_CLASSIFIER = "avg2", "top1", "top5"
_LEARNED = {
    "cifar100": "CIFAR-100, from labels",
    "cifar100_pairs": "CIFAR-100, from pairs",
    "auslan": "AUSLAN",
    "digits": "digits",
}
_SMALL = "digits", "auslan"
_LAST_STEP = "the betting form: the default"


def _cost(run: dict) -> str:
    took = f"The run takes {duration(run['seconds'])} and {memory(run['peak_gb'])}."
    return f"{took} {machines(run)}"


def random_prior() -> str:
    runs, untrained, columns = load("headline"), load("trade_off"), []
    for data in DATA:
        run, features = runs[f"{data}_random"], untrained[f"untrained {data}"]
        claims, prior = run["claims"], run["prior"]["contrastive"]
        posterior = claims["posterior contrastive"]
        columns.append(
            {
                "contrastive bound": bold(bounds(claims, "contrastive")),
                "the posterior's bound": risk_bound(posterior["bound"]),
                "AVG-2 / TOP-1 / TOP-5 bounds": bounds(claims, *_CLASSIFIER),
                "test contrastive / AVG-2 / TOP-5": risks(
                    run["test"], "contrastive", "avg2", "top5"
                ),
                "m": f"{int(posterior['m']):,}",
                "KL, in nats": nats(posterior["divergence"]),
                "empirical risk of the prior": risk(prior),
                "of the posterior": risk(posterior["empirical"]),
                "of the fixed features": risk(features["network contrastive"]["empirical"]),
                "the posterior's bound is below the prior's risk": (
                    "yes" if posterior["bound"] < prior else "no"
                ),
                "fixed features: contrastive bound": bold(bounds(features, "contrastive")),
                "fixed features: AVG-2 / TOP-1 / TOP-5 bounds": bounds(features, *_CLASSIFIER),
            }
        )
    rows = ([label, *(column[label] for column in columns)] for label in columns[0])
    return table(["`prior=random`", *DATA.values()], rows)


def trade_off() -> str:
    stored = load("trade_off")
    heads = stored["default"], stored["wide"]

    def cells(row: dict) -> list[str]:
        return [nats(row["kl"]), risk_bound(row["bound"]), risk(row["contrastive"])]

    rows = [
        [f"{narrow['lambda_m']:,.0f}", *cells(narrow), *cells(wide)]
        for narrow, wide in zip(*heads, strict=True)
    ]
    rows.append(["the prior", *(c for head in heads for c in ("", "", risk(head[0]["prior"])))])
    header = ["λm", "default head: KL", "bound", "risk", "wide head: KL", "bound", "risk"]
    return table(header, rows)


def learned_priors() -> str:
    runs, rows = load("headline"), []
    for name, label in _LEARNED.items():
        claims = runs[name]["claims"]
        kl = nats(claims["posterior contrastive"]["divergence"])
        for key, title in RISKS.items():
            claim, first = claims[f"network {key}"], key == "contrastive"
            figures = bound(claim["holdout"]), risk(claim["empirical"])
            row = [title, bold(bounds(claims, key)), *figures, risk(runs[name]["test"][key])]
            posterior = [risk_bound(claims["posterior contrastive"]["bound"]), kl]
            rows.append([label, *row, *posterior] if first else ["", *row, "", ""])
    header = ["data", "risk", "bound", "hold-out bound", "empirical", "test"]
    return table([*header, "the posterior's bound", "its KL"], rows)


def seeds() -> str:
    def spread(runs: dict, name: str) -> str:
        found = [claims[f"network {name}"]["bound"] for claims in runs.values()]
        return f"{bound(min(found))} to {bound(max(found))}"

    rows = (
        [DATA[data], len(runs), *(spread(runs, name) for name in RISKS)]
        for data, runs in load("seeds").items()
    )
    return table(["data", "seeds", *RISKS.values()], rows)


def prior_shares() -> str:
    projected = {data: found["projected bounds"] for data, found in load("share").items()}
    shares = list(projected["digits"])
    rows = (
        [f"{DATA[data]}, {RISKS[name]}", *(bound(by_share[share][name]) for share in shares)]
        for data, by_share in projected.items()
        for name in ("contrastive", "top1")
    )
    return table(["projected bound at `prior.share`", *shares], rows)


def text() -> str:
    run = load("own_data")["text"]
    certified = bold(bounds(run["claims"], "top1"))
    rows = [
        ["the encoder's own embeddings", "", risks(run["test_inputs"], "top1", "top5")],
        ["through the adapter", certified, risks(run["test"], "top1", "top5")],
    ]
    return f"{table(['', 'TOP-1 bound', 'test TOP-1 / TOP-5'], rows)}\n\n{_cost(run)}"


def classifiers() -> str:
    stored, rows = load("classifiers")["tables"], []
    methods = list(stored["census"]["bounds"])

    def cells(found: dict) -> list[str]:
        shown = [bound(found[method]) for method in methods]
        return [bold(cell) if cell == min(shown) else cell for cell in shown]

    for name, run in stored.items():
        kept = "yes" if run["network kept"] else "no"
        rows.append([name, f"{run['rows']:,}", risk(run["chance"]), *cells(run["bounds"]), kept])
    means = {m: fmean(run["bounds"][m] for run in stored.values()) for m in methods}
    rows.append(["the mean", "", "", *cells(means), ""])
    return table(["table", "rows", "chance", *methods, "pbcurl kept a network"], rows)


def search() -> str:
    run, names = load("own_data")["search"], ("miss1", "miss10")
    rows = [
        ["the encoder's own embeddings", "", risks(run["test_inputs"], *names)],
        ["through the adapter", bold(bounds(run["claims"], *names)), risks(run["test"], *names)],
    ]
    return table(["", "miss@1 / miss@10 bounds", "on the test set"], rows)


def identities() -> str:
    run = load("own_data")["identities"]
    titles = {"miss1": "miss@1", "miss10": "miss@10"}
    titles |= {"false_match": "false match", "false_non_match": "false non-match"}
    rows = [
        ["bound", *(bold(bounds(run["claims"], name)) for name in titles)],
        ["empirical", *(risk(run["claims"][f"network {name}"]["empirical"]) for name in titles)],
    ]
    return f"{table(['on new characters', *titles.values()], rows)}\n\n{_cost(run)}"


def embeddings() -> str:
    stored = load("own_data")["embeddings"]

    def new_classes(record: dict) -> list[str]:
        found = record["new classes"]
        return [risk(found["nearest-neighbour accuracy"]), risk(found["five-shot error"])]

    inputs = risk(stored["defaults"]["test_inputs"]["top1"])
    rows = [["the input embeddings", "", inputs, *new_classes(stored)]]
    for key, label in ("defaults", "the default, `model=adapter`"), ("model=mlp", "`model=mlp`"):
        run = stored[key]
        certified = bold(bounds(run["claims"], "top1"))
        rows.append([label, certified, risk(run["test"]["top1"]), *new_classes(run)])
    probe = "a linear probe on all the images, its penalty cross-validated"
    rows.append([probe, "", risk(stored["linear probe"]), "", ""])
    header = ["", "TOP-1 bound", "test TOP-1", "new classes: nearest-neighbour accuracy"]
    return table([*header, "five-shot error"], rows)


def _label_free(run: dict) -> list[list[str]]:
    rows = [
        [title, bold(bounds(run["claims"], key)), f"{run['test'][key]:.4f}"]
        for key, title in RISKS.items()
    ]
    untrained = f"{run['untrained']['contrastive']:.4f}"
    return [*rows, ["the untrained network's contrastive risk, on the bound split", "", untrained]]


def no_labels() -> str:
    run = load("own_data")["unlabelled"]
    rows = [*_label_free(run), ["TOP-1 of a linear probe", "", f"{run['linear probe']:.4f}"]]
    return f"{table(['risk', 'bound', 'test'], rows)}\n\n{_cost(run)}"


def many_sequences() -> str:
    return table(["risk", "bound", "test"], _label_free(load("headline")["auslan_sequence"]))


def long_sequences() -> str:
    rows = (
        [name, f"{int(run['m']):,}", risk_bound(run["bound"]), risks(run, "test", "untrained")]
        for name, run in load("sequences").items()
    )
    return table(["theorem", "m", "bound", "test risk / the untrained network's risk"], rows)


def ranking() -> str:
    stored = load("ranking")
    runs = stored.pop("runs").values()
    rows = [
        [f"`{by}`", f"{found['spearman']:.2f}", risk(found["test risk of the winner"])]
        for by, found in stored.items()
    ]
    rows.append(
        [f"the test risk itself, of {len(runs)} runs", "", risk(min(r["test"] for r in runs))]
    )
    return table(["ranked by", "Spearman's ρ with the test risk", "the winner's test risk"], rows)


def _ablated(labels: list[str]) -> list[list[str]]:
    def cell(claims: dict) -> str:
        return bounds(claims, *(n for n in ("contrastive", "avg2") if f"network {n}" in claims))

    stored = load("ablation")
    return [[label, *(cell(stored[data][label]["claims"]) for data in _SMALL)] for label in labels]


def _steps_and_changes() -> tuple[list[str], list[str]]:
    labels = list(load("ablation")["digits"])
    cut = labels.index(_LAST_STEP) + 1
    return labels[:cut], labels[cut:]


def ablation_steps() -> str:
    return table(["each row adds", "digits", "AUSLAN"], _ablated(_steps_and_changes()[0]))


def ablation_changes() -> str:
    stored, rows = load("ablation"), []
    for label, *cells in _ablated(_steps_and_changes()[1]):
        runs = [stored[data][label] for data in _SMALL]
        rows.append([label if " " in label else f"`{label}`", *cells])
        for change in runs[0].get("contrastive bound with", ()):
            figures = (bound(run["contrastive bound with"][change]) for run in runs)
            rows.append([f"that, with {change}", *figures])
        if "prior.steps" in runs[0]["settings"]:
            figures = (bound(run["claims"]["network contrastive"]["holdout"]) for run in runs)
            rows.append(["that prior's hold-out bound", *figures])
    return table(["the default, with one change", "digits", "AUSLAN"], rows)


def ablation_cifar100() -> str:
    def steps(settings: dict) -> int:
        return settings.get("prior.steps") or settings["posterior.steps"]

    names = "contrastive", "avg2", "top5"
    rows = (
        [label, steps(run["settings"]), *(bounds(run["claims"], name) for name in names)]
        for label, run in load("ablation")["cifar100"].items()
    )
    return table(["each row adds", "steps", *map(RISKS.get, names)], rows)
