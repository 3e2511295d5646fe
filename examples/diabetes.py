"""The Bayesian lasso on the diabetes data of Efron et al. (2004), as scikit-learn ships it."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

import bayeslin as bl

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
fit = bl.fit(X, y.rename("progression"), prior="laplace", method="nuts")

print(fit.summary(), bl.compare_ols(fit), sep="\n\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(11.5, 4.4), layout="constrained")
bl.plot.predictive(fit, ax=left)
bl.plot.coef(fit, ax=right)
figure.savefig("diabetes.png", dpi=110)
print("\nWrote diabetes.png")
