package manifest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// Export returns the tenant at one revision, with its descriptions inline.
// Applying that changes nothing. It holds no keys, and a tool's own rules only
// if the actor manages its toolset. It takes no lock.
func Export(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, tenant string) (Manifest, error) {
	empty := newRun(gw, actor, Manifest{Tenant: tenant})
	return txn.Read(store.WithViewHint(ctx, store.ViewHint{Long: true}), txn.Of(empty.admin), access.Viewer, func(tx *txn.Tx) (Manifest, error) {
		r := empty.in(tx)
		for _, s := range r.sections() {
			if err := s.export(ctx, r); err != nil {
				return Manifest{}, err
			}
		}
		for i, m := range r.Mappings {
			source, err := sourceOf(tx, m.Name)
			if err := cmp.Or(ctx.Err(), err); err != nil {
				return Manifest{}, err
			}
			if source.Text != "" { // An API that was built in Go has none.
				r.Mappings[i].Source = &Source{Type: source.Type, File: source.Name, Text: source.Text, Files: source.Files}
			}
		}
		return r.Manifest, nil
	})
}

// Marshal writes manifests as YAML, one document each.
func Marshal(manifests ...Manifest) ([]byte, error) {
	var out bytes.Buffer
	for i, m := range manifests {
		data, err := json.Marshal(m)
		if err != nil {
			return nil, fmt.Errorf("tenant %q: %w", m.Tenant, err)
		}
		root, err := jsontree.Parse(data, jsontree.Lenient, jsontree.MaxDocumentDepth)
		if err == nil {
			data, err = yaml.Dump(toYAML(root), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
		}
		if err != nil {
			return nil, fmt.Errorf("tenant %q: %w", m.Tenant, err)
		}
		if i > 0 {
			out.WriteString("---\n")
		}
		out.Write(data)
	}
	return out.Bytes(), nil
}

func toYAML(n *jsontree.Node) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case jsontree.String:
		return yamlText(n.Text)
	case jsontree.Object:
		y.Kind = yaml.MappingNode
	case jsontree.Array:
		y.Kind = yaml.SequenceNode
		const short = 6
		if len(n.Children) <= short && !slices.ContainsFunc(n.Children, func(c *jsontree.Node) bool { return c.Kind == jsontree.Object }) {
			y.Style = yaml.FlowStyle
		}
	}
	for _, child := range n.Children {
		if n.Kind == jsontree.Object {
			y.Content = append(y.Content, yamlText(child.Key))
		}
		y.Content = append(y.Content, toYAML(child))
	}
	return y
}

// yamlText quotes what a plain or block scalar would not give back exactly.
func yamlText(text string) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	unusual := func(c rune) bool { return c != '\n' && !unicode.IsPrint(c) }
	if text == "<<" || strings.ContainsFunc(text, unusual) || strings.TrimLeft(text, " \n") != text {
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}
