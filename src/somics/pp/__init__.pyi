from ._bin_sites import bin_sites as bin_sites
from ._detected_features import detected_features as detected_features
from ._signed_methylation import signed_methylation as signed_methylation
