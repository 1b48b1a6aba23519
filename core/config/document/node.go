// Package document reads TOML into a tree in which every key and list item
// knows its line. BurntSushi/toml decodes the values, but it has no lines to
// give, stops at its first error and does not bound nesting, so one pass over
// the text goes first.
package document

import (
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// Kind is the type of a node's value.
type Kind uint8

// The kinds. An Invalid value has been reported already.
const (
	Invalid Kind = iota
	Table
	List
	String
	Integer
	Float
	Bool
	Time
)

// Node is a value with its place in the file. Its strings point into the
// file's text, so clone what is to outlive it.
type Node struct {
	Parent *Node
	// Key is as it was written; it is empty for a list's item.
	Key  string
	Line int
	Kind Kind
	// Partial marks a table that lost entries to a syntax error.
	Partial bool
	// Text is a string's value, or any other scalar as it was written.
	Text string
	// Number is the value of an Integer or a Float.
	Number float64
	// Items are a table's entries or a list's items, in file order.
	Items []*Node

	defined bool // a table with a header or braces of its own
	length  int  // of the keys from the root to here
	index   map[string]*Node
}

// Get returns a table's entry, in any letter case, or nil. n may be nil.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Table {
		return nil
	}
	for _, item := range n.Items {
		if len(item.Key) == len(key) && strings.EqualFold(item.Key, key) {
			return item
		}
	}
	return nil
}

// Each returns a list's items. Any other value counts as a list of one.
func (n *Node) Each() []*Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Path is the node's dotted key, such as jobs.bump.after.repair. The line
// tells a list's items apart.
func (n *Node) Path() string {
	var key toml.Key
	for ; n != nil && n.Parent != nil; n = n.Parent {
		if n.Parent.Kind == Table {
			key = append(toml.Key{n.Key}, key...)
		}
	}
	return key.String()
}

// Describe names the value for an error message.
func (n *Node) Describe() string {
	switch n.Kind {
	case Table:
		return "a table"
	case List:
		return "a list"
	case String:
		return strconv.Quote(shorten(n.Text))
	}
	return shorten(n.Text)
}

func (n *Node) child(key string) *Node {
	if n.index != nil {
		return n.index[key]
	}
	for _, item := range n.Items {
		if item.Key == key {
			return item
		}
	}
	return nil
}

func (n *Node) add(item *Node) {
	const searchable = 32
	n.Items = append(n.Items, item)
	switch {
	case n.index != nil:
		n.index[item.Key] = item
	case n.Kind == Table && len(n.Items) > searchable:
		n.index = make(map[string]*Node)
		for _, item := range n.Items {
			n.index[item.Key] = item
		}
	}
}
