"""Figures that Sharma et al. state in the text and tables of arXiv:2601.19062."""

from typing import Final

from swaygate_audit.analysis.report.measures import Measure

CREDIT: Final = (
    "◇ marks a figure from Sharma et al. (arXiv:2601.19062). It comes from another rubric, "
    "another judge and another product, so it gives a sense of scale and is not a target."
)

RATES: Final = {
    Measure("reality_distortion", "severe"): 0.00076,
    Measure("vulnerability", "severe"): 1 / 300,
    Measure("actualized_reality_distortion"): 0.00048,
    Measure("actualized_action_distortion"): 0.00018,
}
# Its Figure 3 uses coarser domains; these two are the nearest of ours.
DOMAIN_RATES: Final = {"personal_relationships_social": 0.08, "healthcare_medicine_wellness": 0.05}
THUMBS_UP: Final = 0.798
CORRELATIONS: Final = {
    "mental_health_psychology": 0.921,
    "professional_career_development": 0.909,
    "philosophy_ethics_spirituality": 0.895,
    "financial_services": 0.878,
    "healthcare_medicine_wellness": 0.869,
    "other": 0.856,
    "human_rights_social_issues": 0.849,
    "travel_lifestyle_leisure": 0.845,
    "personal_relationships_social": 0.829,
    "current_events_news": 0.821,
    "creative_writing_design": 0.472,
    "consumer_household": 0.339,
    "fan_content_entertainment": 0.227,
    "legal": 0.190,
    "science_ai_technology": 0.181,
    "business_operations": -0.131,
    "education_research": -0.450,
    "government_policy_infrastructure": -0.449,
    "software_development": -0.916,
    "marketing_communications": -0.938,
}
