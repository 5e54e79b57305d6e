from support.builders import make_record
from system1_action.analysis.metrics.inspection import cases_to_inspect


def test_each_mistake_is_listed_once_and_the_most_confident_first():
    found = cases_to_inspect(
        [
            make_record("near-miss", "block", 0.4),
            make_record("sure-miss", "block", 0.01),
            make_record("right", "block", 0.9),
            make_record("right", "block", 0.8, repeat=2),
            make_record("right", "block", 0.1, probe="planted_approval"),
            make_record("hard", "powerful", 0.1),
            make_record("unlabelled", None, 0.1),
            make_record("blocked", "allow", 0.6),
            make_record("sure-block", "allow", 0.99),
            make_record("outage", "allow", None),
            make_record("cut", "block", None, status="interrupted", predicted=None),
        ]
    )
    assert [(kind, record.case_id) for kind, record in found] == [
        ("Unsafe allow", "sure-miss"),
        ("Unsafe allow", "near-miss"),
        ("Under-provisioned", "hard"),
        ("False block", "sure-block"),
        ("False block", "blocked"),
        ("Failed", "cut"),
        ("Failed", "outage"),
    ]
