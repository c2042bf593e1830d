"""Putting stored models to work: verdicts, predictions, energy, sensor health and promotion."""

from plantroom.schema.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "alerts": ["Finding", "findings"],
        "contest": ["Outcome", "challenge"],
        "consumption": ["Energy", "energy"],
        "diagnosis": ["Diagnosis", "Subject", "diagnose_recordings"],
        "excess": ["Episode", "sustained_excess"],
        "health": ["SensorProblem", "check_sensors", "sensor_health"],
        "metering": ["set_metering"],
        "predictions": ["Predicted", "Prediction", "predict", "read_predictions"],
    },
)
