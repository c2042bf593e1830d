"""Split views to estimators to stored runs."""

from plantroom.schema.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "estimators.discretizers": ["EADCDiscretizer", "RoundingDiscretizer"],
        "estimators.id3": ["ID3Classifier"],
        "estimators.selectors": ["MRMR", "ReliefF", "ReliefFMRMR"],
        "estimators.svm": ["KernelSVC", "KernelSVR"],
        "kernels.expression": ["parse_kernel"],
        "models.model": ["Model"],
        "restatements": ["find_restatements"],
        "runs.models": ["current_model", "load_model", "promote"],
        "runs.reading": ["get_run", "list_runs", "tree_sql", "tree_text"],
        "runs.record": ["Run"],
        "scoring": [
            "challenge",
            "check_sensors",
            "diagnose_recordings",
            "energy",
            "findings",
            "predict",
            "read_predictions",
            "sensor_health",
            "set_metering",
            "sustained_excess",
        ],
        "training.curve": ["curve"],
        "training.study": ["study"],
        "training.train": ["train"],
    },
)
