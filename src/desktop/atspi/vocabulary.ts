import type { UiState } from "../desktop.ts";

/** Bits of `AtspiStateType`. */
const STATE_BITS = {
  ...{ active: 1, checked: 4, defunct: 6, editable: 7, enabled: 8, expandable: 9, expanded: 10, focusable: 11 },
  ...{ focused: 12, modal: 16, pressed: 20, selected: 23, sensitive: 24, showing: 25, visible: 30 },
  ...{ transient: 28, managesDescendants: 31 },
};

/** Two words of 32 bits. */
export type StateSet = number[];

/** Values of `AtspiRole`. Any other is a group. */
const ROLES = new Map(
  Object.entries({
    alert: [2, 101],
    button: [43, 129],
    canvas: [6, 18],
    cell: [56],
    checkbox: [7],
    columnheader: [10, 57],
    combobox: [11],
    dialog: [9, 16, 19, 22],
    document: [82, 92, 93, 94, 95, 96],
    form: [87],
    heading: [83],
    image: [26, 27],
    link: [88],
    list: [31, 98],
    listitem: [32],
    menu: [33, 41],
    menubar: [34],
    menuitem: [8, 35, 45, 59],
    password: [40],
    progressbar: [42, 103],
    radio: [44],
    row: [90],
    rowheader: [47, 58],
    scrollbar: [48],
    separator: [50],
    slider: [51],
    spinbutton: [52],
    statusbar: [54],
    tab: [37],
    table: [55],
    tablist: [38],
    terminal: [60],
    text: [29, 81, 116],
    textbox: [61, 79],
    toggle: [62, 130],
    toolbar: [63],
    tooltip: [64],
    tree: [65, 66],
    treeitem: [91],
    window: [23, 69],
  }).flatMap(([role, numbers]) => numbers.map((number) => [number, role] as const)),
);

export function roleName(number: number): string {
  return ROLES.get(number) ?? "group";
}

export function hasState([bits = 0]: StateSet, state: keyof typeof STATE_BITS): boolean {
  return ((bits >>> STATE_BITS[state]) & 1) === 1;
}

export function stateSet(state: keyof typeof STATE_BITS): StateSet {
  return [1 << STATE_BITS[state], 0];
}

export function statesOf(set: StateSet): UiState[] {
  const has = (state: keyof typeof STATE_BITS): boolean => hasState(set, state);
  const states: [UiState, boolean][] = [
    ["focused", has("focused")],
    ["disabled", !has("sensitive") && !has("enabled")],
    ["checked", has("checked") || has("pressed")],
    ["selected", has("selected")],
    ["expanded", has("expanded")],
    ["collapsed", has("expandable") && !has("expanded")],
    ["editable", has("editable")],
  ];
  return states.flatMap(([state, on]) => (on ? [state] : []));
}
