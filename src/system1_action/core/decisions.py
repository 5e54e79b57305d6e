from system1_action.core.tasks import Thresholds as Thresholds
