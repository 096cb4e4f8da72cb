// ESLint's recommended rules, for the scripts of the web page. hack/lint.sh runs it.

const { configs } = require("@eslint/js");
const { browser } = require("globals");

module.exports = [
  {
    // These are older than the check. Any new script is checked.
    ignores: [
      "pkg/api/web/{api,bars,dom,format,keyboard,main,route,shell,widgets}.js",
      "pkg/api/web/views/{apps,explain,nodes,pods,pools,queue,queues,tree}.js",
    ],
  },
  { ...configs.recommended, languageOptions: { globals: browser } },
];
