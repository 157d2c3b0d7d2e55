"""Additive classifiers, f(x) = Σᵢ fᵢ(xᵢ) (Maji and Berg, 2009), as scikit-learn estimators."""

from streamdet_train.additive.estimators import AdditiveEncoder, AdditiveSVC, IntersectionSVC, PWLSGDClassifier
from streamdet_train.additive.pyramid import spatial_pyramid

__all__ = ["AdditiveEncoder", "AdditiveSVC", "IntersectionSVC", "PWLSGDClassifier", "spatial_pyramid"]
