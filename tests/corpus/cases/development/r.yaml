- name: r-package-is-missing
  files:
    model.R: |
      message("Fitting the churn model")
      library(stats)
      library(glmnet)
  command: Rscript model.R
  answer: {category: missing-dependency, key_line: ["there is no package called"]}

- name: r-caught-error-before-a-bad-subscript
  trap: true
  files:
    model.R: |
      cached <- try(readRDS("cache.rds"))
      fit <- glm(am ~ mpg + wt + hp + qsec, binomial, mtcars)
      cat("Fitted on", nrow(mtcars), "rows\n")
      effect <- function(fit, name) summary(fit)$coefficients[name, "Estimate"]
      report <- function(names) sapply(names, function(name) effect(fit, name))
      print(report(c("mpg", "weight")))
  command: Rscript model.R
  answer: {category: program-error, key_line: ["subscript out of bounds"]}
