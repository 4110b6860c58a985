"""Which stages of matching run. All do by default; switching one off serves only to measure its worth."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Stages:
    hamming: bool = True
    phrases: bool = True
    curl: bool = True
    ewgc: bool = True
    srpe: bool = True
    post_verification: bool = True
    dense_proof: bool = True


ALL_STAGES = Stages()
