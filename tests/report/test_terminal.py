from pbcurl.report import terminal


def test_a_prior_mean_of_zero_gets_no_row_of_test_risks():
    metrics = {"test": {"contrastive": 1.0}, "test_prior": {"contrastive": 0.4}}
    assert [row[""] for row in terminal.test_rows(metrics)] == ["network", "prior mean"]
    metrics["test_prior"]["contrastive"] = 1.0
    assert [row[""] for row in terminal.test_rows(metrics)] == ["network"]
