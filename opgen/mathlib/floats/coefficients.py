"""Written by tools/fit_coefficients.py: change that, not this.

Coefficients run from the constant term up, and s is x * x. An error is what the fit alone adds to
its function, in units of 2^-24.
"""

# log2((1 + x) / (1 - x)) = 2 x / ln 2 + x s P(s); error 0.00
LOG2 = (
    0.9617967,
    0.57707906,
    0.4119047,
    0.3369828,
)

# sin(x) / x = 1 + s P(s); error 0.11
SIN = (
    -0.1666666,
    0.008333068,
    -0.0001980966,
    2.6057558e-06,
)

# x cot(x) = 1 + s P(s); error 0.10
COT = (
    -0.33333305,
    -0.022226525,
    -0.0020963347,
    -0.0002481321,
)

# sinc(x) = 1 + s P(s); error 0.11
SINC = (
    -1.6449333,
    0.8117159,
    -0.19044393,
    0.024717888,
)

# sinc'(x) = x P(s); error 0.12
SINC_SLOPE = (
    -3.289868,
    3.2469676,
    -1.144466,
    0.20881929,
    -0.022154018,
)

# cos(pi x) / (1 - 4 s) = 1 + s P(s); error 0.02
COS_PI = (
    -0.93480206,
    0.31949794,
    -0.057186697,
    0.006041159,
)

# asin(x) / x = 1 + (1 - c) (W + P(c) / Q(c)), with c = sqrt(1 - s); error 0.95
ASIN_WHOLE = (0.008779826,)
ASIN = (
    1.4471169,
    0.83149123,
)
ASIN_DENOMINATOR = (
    2.5748653,
    3.4458463,
    1.0,
)

# acos(x) / sqrt(2 - 2 x) = 1 + (r - sqrt(2)) (W + P(r) / Q(r)), with r = sqrt(1 + x); error 1.26
ACOS_WHOLE = (-0.0061560883,)
ACOS = (
    -2.0531158,
    -0.8321109,
)
ACOS_DENOMINATOR = (
    5.1656184,
    4.882657,
    1.0,
)

# x / atan(x) = 2 h / pi + W + P(h) / Q(h), with h = sqrt(1 + s); error 0.51
ATAN_WHOLE = (0.4052848,)
ATAN = (
    -0.022572873,
    -0.06028755,
)
ATAN_DENOMINATOR = (
    0.120906636,
    0.85645634,
    1.0,
)

# sinh(x) / x = 1 + s P(s); error 0.40
SINH = (
    0.16666716,
    0.008330274,
    0.00020372833,
)

# erf(x) = x / sqrt(s + exp(P(s))); error 0.82
ERF = (
    -0.24156438,
    -0.60657746,
    -0.050599955,
    0.0021721323,
    0.0006037462,
    -0.00013239076,
    1.1905922e-05,
    -5.0361535e-07,
    7.571742e-09,
)

# exp(-s) / erfc(x) = 1 + 1.75 x + x P(x) / Q(x); error 0.13
ERFC = (
    -19.047554,
    -15.19401,
    -5.6274257,
    -0.8419469,
    0.022432376,
)
ERFC_DENOMINATOR = (
    30.641775,
    37.911102,
    22.376688,
    7.002805,
    1.0,
)

# exp(-s / 2) / Phi(-x) = 2 + 2.5 x + x P(x) / Q(x); error 0.13
NORMAL_TAIL = (
    -110.67695,
    -63.416927,
    -17.03257,
    -1.9327747,
    0.006598268,
)
NORMAL_TAIL_DENOMINATOR = (
    122.39907,
    107.11898,
    44.719532,
    9.899146,
    1.0,
)

# exp(-s / 2) / Phi(-x) = W(x) + P(x) / Q(x); error 1.64
SHORT_NORMAL_TAIL_WHOLE = (
    -0.033057652,
    2.5074558,
)
SHORT_NORMAL_TAIL = (
    69.77321,
    16.592999,
    3.1021948,
)
SHORT_NORMAL_TAIL_DENOMINATOR = (
    34.319344,
    23.55163,
    7.4732327,
    1.0,
)

# 2 Phi(-x) = exp(x P(x)); error 0.56
LOG_NORMAL_TAIL = (
    -0.7978873,
    -0.31827542,
    -0.03647559,
    0.0050446186,
    -0.00022259919,
    -7.16066e-05,
    1.45157155e-05,
    -8.658782e-07,
)

# (erfinv(x) / x)^2 = pi / 4 + w + w P(w) / Q(w), with w = -log(1 - s); error 0.13
ERFINV = (
    -32081.242,
    613.5704,
    -714.4587,
    -13.33574,
    -3.2259333,
    -0.00018266017,
)
ERFINV_DENOMINATOR = (
    54488.88,
    5834.4517,
    2062.2056,
    186.66425,
    18.39687,
    1.0,
)

# (x - 1) (x - 2) / lgamma(x) = 1.25 + x / 2 + P(x) / Q(x); error 0.07
LGAMMA = (
    -2.797468,
    -13.997086,
    4.8996625,
    10.868111,
    -0.78020084,
    -0.25584152,
)
LGAMMA_DENOMINATOR = (
    3.5275545,
    35.582188,
    58.13599,
    19.325645,
    1.0,
)

# lgamma(x) = (x - 1 / 2) (log(x) - 1) + P(1 / x); error 0.02
STIRLING = (
    0.41893828,
    0.08334063,
    -6.693023e-05,
    -0.0025632065,
)

# x digamma(x) / (x - root) = 1 + x / 4 + P(x) / Q(x); error 0.65
DIGAMMA = (
    -7.6051617,
    3.4070072,
    5.0571995,
    -0.607973,
    -0.22293937,
)
DIGAMMA_DENOMINATOR = (
    24.07967,
    35.948338,
    12.973644,
    1.0,
)

# digamma(x) = log(x) + P(1 / x) / x; error 0.26
DIGAMMA_LARGE = (
    -0.4999961,
    -0.083423175,
    0.0006521235,
    0.0066835773,
)

# 1 / trigamma(x + 1) = x + P(1 / (x + 1)); error 0.86
TRIGAMMA = (
    0.50000143,
    0.08334072,
    0.04114614,
    0.0033940943,
    -0.04218277,
    0.028963514,
    -0.006736182,
)

# pi cot(pi x) = 1 / x + x P(s); error 0.27
COT_PI = (
    -3.2898686,
    -2.1645825,
    -2.0372608,
    -1.9628319,
    -2.4046104,
    -0.15369262,
    -5.9173493,
)

# (pi / sin(pi x))^2 = 1 / s + P(s); error 0.65
COSECANT_PI = (
    3.2898815,
    6.4925165,
    10.223677,
    13.234279,
    25.022072,
    -9.242999,
    90.570435,
)

# (erfinv(x) / x)^2 = w + P(log(w)), with w = -log(1 - s); error 0.04
NORMAL_QUANTILE = (
    -0.12981394,
    -0.21532258,
    -0.12182364,
    0.025868649,
    -0.0027734374,
    0.000120740995,
)

# I0(x) / (x / 2)^0 = 1 + s P(s); error 0.02
I0 = (
    0.25,
    0.015625007,
    0.00043401856,
    6.785711e-06,
    6.701834e-08,
    5.4388066e-10,
)

# I0(x) exp(-x) sqrt(x) = P(1 / x); error 1.94
I0_LARGE = (
    0.39894232,
    0.049841125,
    0.030707758,
    -0.07066179,
    1.8793725,
    -18.14483,
    100.786026,
    -296.69153,
    434.19196,
    -251.20773,
)

# I1(x) / (x / 2)^1 = 1 + s P(s); error 0.00
I1 = (
    0.125,
    0.0052083344,
    0.000108505665,
    1.3568747e-06,
    1.11992655e-08,
    7.652235e-11,
)

# I1(x) exp(-x) sqrt(x) = P(1 / x); error 2.19
I1_LARGE = (
    0.39894223,
    -0.14957318,
    -0.049718015,
    0.06940371,
    -2.0623355,
    19.592028,
    -107.497116,
    311.01944,
    -445.62677,
    251.63535,
)

# sin(x) / x = P(s); error 16.13
ROUGH_SIN = (
    0.99999905,
    -0.16665538,
    0.008311684,
    -0.00018481375,
)

# x cot(x) = P(s); error 338.27
ROUGH_COT = (
    0.99997985,
    -0.33279607,
    -0.024394196,
)

# erf(x) = x / sqrt(s + exp(P(s))); error 232.34
ROUGH_ERF = (
    -0.24153677,
    -0.6067274,
    -0.050989665,
    0.0031870282,
)

# exp(-s) / erfc(x) = W(x) + P(x) / Q(x); error 418.70
ROUGH_ERFC_WHOLE = (
    0.04573097,
    1.7705332,
)
ROUGH_ERFC = (
    3.8013432,
    0.4440471,
)
ROUGH_ERFC_DENOMINATOR = (
    3.983616,
    3.1416152,
    1.0,
)

# 2 Phi(-x) = exp(x P(x)); error 610.88
ROUGH_LOG_NORMAL_TAIL = (
    -0.79747003,
    -0.31974015,
    -0.034926936,
    0.0045002685,
    -0.00027170236,
)

# (erfinv(x) / x)^2 = W(w) + P(w) / Q(w), with w = -log(1 - s); error 132.80
ROUGH_ERFINV_WHOLE = (
    -2.2659354,
    1.0022843,
)
ROUGH_ERFINV = (
    727.3547,
    -46.060513,
    27.242481,
)
ROUGH_ERFINV_DENOMINATOR = (
    238.37175,
    31.100693,
    9.068838,
    1.0,
)

# Constants in pieces. Each piece but the last is short, so that products with it are exact.
PI_PIECES = (
    3.140625,
    0.00096702576,
    6.277114e-07,
    1.2141754e-10,
    1.2446744e-13,
)
TWO_PI_PIECES = (
    6.28125,
    0.0019353072,
)
TWO_OVER_LN2_PIECES = (
    2.8847656,
    0.0006244568,
)
DIGAMMA_ROOT_PIECES = (
    1.4616321,
    1.243815e-08,
)

# gelu_tanh(x) = x sigmoid(y (y^2 + OFFSET)), with y = x / UNIT
GELU_TANH_UNIT_PIECES = (
    2.4108887,
    8.3712424e-05,
)
GELU_TANH_OFFSET_PIECES = (
    3.847168,
    0.00018731516,
)

# 1 / (2 pi), as a binary fraction of so many bits.
TURNS_PER_RADIAN_BITS = 224
TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E4107F9458EA
