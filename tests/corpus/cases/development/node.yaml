- name: node-module-is-missing
  files:
    index.js: |
      console.log("Rendering 40 thumbnails");
      require("./render")();
    render.js: |
      const sharp = require("sharp");
  command: node index.js
  answer: {category: missing-dependency, key_line: ["Cannot find module 'sharp'"]}

- name: node-heap-is-full
  files:
    index.js: |
      const rows = [];
      for (let page = 0; page < 2000; page++) {
        for (let n = 0; n < 50000; n++) rows.push({ page, text: `row ${n}` });
        console.log(`Collected page ${page}`);
      }
  command: ulimit -c 0; exec node --max-old-space-size=48 index.js
  answer: {category: out-of-memory, key_line: ["JavaScript heap out of memory"]}

- name: node-logged-error-before-a-rejection
  trap: true
  files:
    index.js: |
      const fs = require("fs/promises");
      const total = (order) => order.items.reduce((sum, item) => sum + item, 0);

      async function main() {
        await fs.readFile(".env").catch((error) => console.warn("Using the defaults:", error));
        for (const order of [{ items: [1] }, { items: [2, 3] }, { lines: [4] }]) {
          await new Promise((resolve) => setTimeout(resolve, 100));
          console.log("order total", total(order));
        }
      }
      main();
  command: node index.js
  answer: {category: program-error, key_line: ["TypeError: Cannot read properties of undefined"]}
