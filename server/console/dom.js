// Views describe their content with h(), and render() changes the page to match. Elements that stay are kept,
// so focus, selection, scrolling and typed text outlast a refresh. A string only ever becomes a text node.

const SVG_TAGS = new Set(['svg', 'path']);
const descriptions = new WeakMap();

// `selector` is a tag with its classes, as in 'p.notice'. Among the attributes, `key` tells siblings apart,
// 'onclick' and its like are listeners, '--name' is a CSS property, and false or undefined is left out.
export function h(selector, attributes, ...children) {
  return { selector, attributes: attributes ?? {}, children };
}

// A child is a description, text, a real node, a list of children, or nothing: false, null or undefined.
export function render(parent, ...children) {
  const reusable = Map.groupBy(parent.childNodes, (node) => identity(descriptions.get(node)));
  for (const nodes of reusable.values()) nodes.reverse();
  const wanted = children
    .flat(Infinity)
    .filter((child) => child !== false && child != null)
    .map((child) => (child instanceof Node ? child : update(reusable.get(identity(child))?.pop(), child)));

  const kept = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function create(description) {
  return update(undefined, description);
}

function identity(description) {
  if (description === undefined) return 'foreign';
  return description.selector ? `${description.selector} ${description.attributes.key}` : 'text';
}

function update(old, description) {
  const node = old ?? newNode(description);
  const before = descriptions.get(node);
  descriptions.set(node, description);
  if (!description.selector) {
    if (before !== description) node.data = description;
    return node;
  }
  const { attributes, children } = description;
  for (const name in { ...before?.attributes, ...attributes }) {
    if (before?.attributes[name] !== attributes[name]) setAttribute(node, name, attributes[name]);
  }
  render(node, children);
  return node;
}

function newNode({ selector }) {
  if (!selector) return new Text();
  const [tag, ...classes] = selector.split('.');
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return element;
}

function setAttribute(element, name, value) {
  if (name === 'key') return;
  if (name.startsWith('on')) element[name] = value;
  else if (name.startsWith('--')) element.style.setProperty(name, value);
  else if (value === false || value == null) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : value);
}
