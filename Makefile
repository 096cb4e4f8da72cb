# Each target sets up all that it needs, given micromamba, mamba or conda. The tools go into .env,
# or into the folder that FAIRLEAD_ENV names.

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help build image test test-unit test-e2e test-helm test-tutorial test-node test-ui screenshot lint format manifests demo up down bench soak test-asan test-tsan fuzz differential faults faults-planted conformance install clean

PREFIX ?= $(HOME)/.local
MINUTES ?= 20

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

build: ## Build build/bin/fairlead
	@hack/build.sh fairlead

image: build ## Write the image to build/fairlead.tar with no Docker; takes IMAGE=NAME:TAG
	@hack/image.sh build/fairlead.tar '$(IMAGE)'

install: build ## Copy the program and its libraries to PREFIX=DIR (~/.local)
	@hack/install.sh "$(PREFIX)"

demo: ## Watch queues converge on their shares, on a real control plane
	@hack/demo.sh run

up: ## Leave the demo's cluster running
	@hack/demo.sh up

down: ## Stop that cluster
	@hack/demo.sh down

test: test-unit test-e2e test-helm test-tutorial ## Run all tests but those that need a browser or root

test-unit: ## Run the unit tests, or those that match the regular expression ONLY=...
	@hack/test.sh unit '$(ONLY)'

test-e2e: ## Run the end-to-end tests, or those whose name contains ONLY=...; takes KUBERNETES=1.30
	@hack/test.sh e2e '$(ONLY)'

test-helm: ## Test the chart, failover, dashboards and image, or those whose name contains ONLY=...
	@hack/test.sh helm '$(ONLY)'

test-tutorial: ## Run the commands of docs/tutorial.md, and compare their output with the page
	@hack/test.sh tutorial

test-node: ## As root, test the image and the chart on a real node, or the cases that match ONLY=...
	@hack/test-node.sh '$(ONLY)'

test-asan: ## Run the unit tests and the fault simulation, or the folders ONLY=..., with ASan and UBSan
	@hack/sanitize.sh asan $(ONLY)

test-tsan: ## Run those that have threads, or ONLY=..., with TSan
	@hack/sanitize.sh tsan $(ONLY)

fuzz: ## Fuzz each target, or ONLY=..., for DURATION=N (60) seconds
	@hack/sanitize.sh fuzz $(or $(DURATION),60) $(ONLY)

differential: ## Compare with kube-scheduler on SEEDS=N (60) random clusters from FIRST=N, or replay SEED=N
	@FAIRLEAD_FIRST_SEED=$(or $(SEED),$(FIRST),1) FAIRLEAD_SEEDS=$(if $(SEED),1,$(or $(SEEDS),60)) hack/test.sh e2e Differential

faults: ## Simulate SEEDS=N (100,000) histories of faults from FIRST=N, or replay SEED=N
	@hack/faults.sh $(if $(SEED),replay $(SEED),run $(or $(FIRST),1) $(or $(SEEDS),100000))

faults-planted: ## Show that the simulation finds the bugs in test/integration/faults/planted
	@hack/faults.sh planted

test-ui: ## Test the web page in headless Chromium, or only tests whose name contains ONLY=...
	@hack/test.sh ui '$(ONLY)'

screenshot: ## Take docs/images/web-page.png again
	@hack/test.sh ui LeadsFromTheTree
	cp build/screenshots/queues.png docs/images/web-page.png

conformance: ## Check the YARN cases in CASES=DIR
	@hack/conformance.sh "$(CASES)"

bench: ## Run the benchmarks, or ONLY=core, gangs, uneven, simulator, packing, throughput, spread, anti-affinity, volumes, gpus, placement, utilization, quota, full, backlog, filter or start-up
	@hack/bench.sh $(ONLY)

soak: ## Check that memory and series stay flat under churn, for MINUTES=20
	@hack/soak.sh '$(MINUTES)'

lint: ## Check formatting and run the linters, on everything or on ONLY=FOLDER
	@hack/lint.sh $(ONLY)

format: ## Format the C++ and Python sources
	@hack/format.sh

manifests: ## Generate deploy/manifests/fairlead.yaml from the chart
	@hack/manifests.sh

clean: down ## Remove build/; the tools stay
	rm -rf build
