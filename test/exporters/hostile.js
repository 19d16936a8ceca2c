/** Ways to run or load something from inside a transcript. `url` is a server of the test's own. */
export const hostile = (url) => [
  `"'></title></style></code></pre></summary></details><script>window.ran=1</script><img src="${url}" onerror="window.ran=1">`,
  `<svg onload="window.ran=1"><image href="${url}"/></svg><iframe src="${url}"></iframe><link rel="stylesheet" href="${url}"><meta http-equiv="refresh" content="0;url=${url}"><style>@import "${url}";</style><!--`,
  `![a](${url}) [b](javascript:window.ran=1) [c](JaVa&#83;cript:window.ran=1) <javascript:window.ran=1> [d](data:text/html,x) [e](<x" onmouseover="window.ran=1>)`,
  `x\n\`\`\`\n\`\`\`\`\n~~~\n# Forged\r<img src="${url}">\n\n[r]: ${url}\n\n![r] \x1b]0;title\x07 \u202eend`,
];
