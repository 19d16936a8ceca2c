#!/usr/bin/env node
// CommonJS, by the package.json beside this file: Node starts it sooner than an ES module.
require("../dist/cli/turnlog.cjs");
