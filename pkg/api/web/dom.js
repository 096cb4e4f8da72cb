// Views describe what they want with h(), and patch() changes only what differs, so that a refresh
// keeps the focus, the scroll positions and the selection. Strings become text and never markup.

/**
 * @typedef {{tag: string, key: unknown, stamp?: string, props: Props, children: Child[]}} Sketch
 * @typedef {Sketch | string} Child
 * @typedef {Sketch | string | number | false | null | undefined | Content[]} Content
 * @typedef {Record<string, any>} Props Attributes, and also: `key`, which tells siblings apart;
 *     `style`, an object; handlers such as `onclick`; and an input's `value`.
 */

/** @type {WeakMap<Node, Sketch>} What each element was last made to show. */
const sketches = new WeakMap();

/** @param {Content[]} content */
function flatten(content, flat = []) {
  for (const child of content) {
    if (Array.isArray(child)) flatten(child, flat);
    else if (typeof child === "number") flat.push(String(child));
    else if (child) flat.push(child);
  }
  return flat;
}

/**
 * @param {string} name A tag and its classes, such as "td.number".
 * @param {Props} [props]
 * @param {...Content} content
 * @returns {Sketch}
 */
export function h(name, { key, ...props } = {}, ...content) {
  const [tag, ...classes] = name.split(".");
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  return { tag, key: key ?? classes[0], props, children: flatten(content) };
}

/**
 * An element that is left alone, at no cost, for as long as `stamp` stays the same.
 * @param {string} tag
 * @param {string} key
 * @param {string | undefined} stamp All that the content depends on. Undefined is never the same.
 * @param {() => Content} content
 * @returns {Sketch}
 */
export function stamped(tag, key, stamp, content) {
  return {
    tag,
    key,
    stamp,
    props: {},
    get children() {
      return flatten([content()]);
    },
  };
}

/**
 * Makes the children of `parent` show `content`.
 * @param {Element} parent
 * @param {...Content} content
 */
export function patch(parent, ...content) {
  const focused = document.activeElement;
  patchChildren(parent, flatten(content));
  // An element that moved among its siblings has lost the focus.
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/** Siblings are told apart by their keys, or else by their tags and first classes. */
const kindOf = (child) => (child.tag ? `${child.tag} ${child.key}` : "text");

/** For each child, the node that showed it before, if any. Removes the other nodes. */
function reuseNodes(parent, children) {
  const byKind = Map.groupBy(parent.childNodes, (node) => kindOf(sketches.get(node) ?? ""));
  const nodes = children.map((child) => byKind.get(kindOf(child))?.shift());
  for (const unused of byKind.values()) unused.forEach((node) => node.remove());
  return nodes;
}

function patchChildren(parent, children) {
  const nodes = reuseNodes(parent, children);
  let next = parent.firstChild;
  children.forEach((child, i) => {
    const node = nodes[i] ?? (child.tag ? document.createElement(child.tag) : new Text());
    if (child.tag) patchElement(node, child);
    else if (node.data !== child) node.data = child;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  });
}

function patchElement(element, sketch) {
  if (sketch.stamp && sketch.stamp === sketches.get(element)?.stamp) return;
  const before = sketches.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...sketch.props })) {
    const value = sketch.props[name];
    if (name === "value") {
      if (element !== document.activeElement) element.value = value;
    } else if (value !== before[name]) {
      setProp(element, name, value);
    }
  }
  sketches.set(element, sketch);
  patchChildren(element, sketch.children);
}

function setProp(element, name, value) {
  if (name.startsWith("on")) element[name] = value;
  else if (name === "style") Object.assign(element.style, value);
  else if (value === null || value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, value);
}
