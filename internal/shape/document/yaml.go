package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

const (
	// nodeSize is about what a node takes in memory.
	nodeSize = 128
	// Aliases may expand to leastExpanded, and to expandedPerByte more for each byte of text.
	leastExpanded   = 2 << 20
	expandedPerByte = 256
)

// parseYAML copies what an alias stands for, so that its users see a plain tree.
func (p *Parser) parseYAML(text string) (documents []Document, err error) {
	tokens, offset, sure := countTokens(text, 2*(jsontree.MaxValues-p.values)+1)
	if p.values += tokens / 2; p.values > jsontree.MaxValues {
		line := 1 + strings.Count(text[:offset], "\n")
		if !sure {
			return nil, errorf(line, "the YAML is invalid or unusual here, and what follows may be more than %d values, which is the limit", jsontree.MaxValues)
		}
		return nil, errorf(line, "there are more than %d values, which is the limit; those within one long pair of YAML brackets count %d times", jsontree.MaxValues, heavyToken)
	}
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		var next yaml.Node
		switch err := dec.Decode(&next); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			line := 1
			if load, ok := errors.AsType[*yaml.LoadError](err); ok && load.Mark.Line > 0 {
				line, err = load.Mark.Line, errors.New(load.Message)
			}
			if strings.HasPrefix(err.Error(), "unknown anchor") {
				err = fmt.Errorf("%w; put quotes around text that starts with *", err)
			}
			return nil, cmp.Or(findMistake(text, line, yamlMistakes), errorf(line, "invalid YAML: %w", err))
		case len(next.Content) == 0 || next.Content[0].ShortTag() == "!!null":
			continue
		}
		root, err := p.value(next.Content[0], 1, false)
		if err != nil {
			return nil, err
		}
		documents = append(documents, Document{Root: root, Line: next.Line})
	}
}

func (p *Parser) value(y *yaml.Node, depth int, aliased bool) (*jsontree.Node, error) {
	n := &jsontree.Node{Line: y.Line}
	if y.Kind == yaml.AliasNode {
		y, aliased = y.Alias, true
	}
	if aliased {
		if p.copied += nodeSize + len(y.Value); p.copied > min(p.MaxExpanded, leastExpanded+expandedPerByte*p.size) {
			return nil, errorf(n.Line, "the YAML aliases expand to more than %d MiB, or to more than %d times the text", p.MaxExpanded>>20, expandedPerByte)
		}
	}
	if depth > jsontree.MaxDocumentDepth {
		return nil, tooDeep(n.Line)
	}
	switch y.Kind {
	case yaml.MappingNode:
		n.Kind = jsontree.Object
		return n, p.members(n, y, depth, aliased)
	case yaml.SequenceNode:
		n.Kind = jsontree.Array
		for _, child := range y.Content {
			item, err := p.value(child, depth+1, aliased)
			if err != nil {
				return nil, err
			}
			n.Add("", item)
		}
	default:
		n.Kind, n.Text, n.Unquoted = scalarKind(y), y.Value, y.Style == 0
	}
	return n, nil
}

func (p *Parser) members(n *jsontree.Node, y *yaml.Node, depth int, aliased bool) error {
	var merged []*jsontree.Node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, err := p.value(y.Content[i], depth+1, aliased)
		if err != nil {
			return err
		}
		value, err := p.value(y.Content[i+1], depth+1, aliased)
		if err != nil {
			return err
		}
		if err := checkSpaces(y.Content[i], y.Content[i+1]); err != nil {
			return err
		}
		// People look for a value on the line of its key.
		value.Line = key.Line
		switch {
		case y.Content[i].ShortTag() != "!!merge":
			n.Add(key.Text, value)
		case value.Kind == jsontree.Array:
			merged = append(merged, value.Children...)
		default:
			merged = append(merged, value)
		}
	}
	return merge(n, merged)
}

// merge adds to n the members that it lacks, each from the first source to have it.
func merge(n *jsontree.Node, sources []*jsontree.Node) error {
	if len(sources) == 0 {
		return nil
	}
	owners := map[string]*jsontree.Node{}
	for _, member := range n.Children {
		owners[member.Key] = n
	}
	for _, source := range sources {
		if source.Kind != jsontree.Object {
			return errorf(source.Line, "<< merges objects, as in <<: *defaults")
		}
		for _, member := range source.Children {
			if cmp.Or(owners[member.Key], source) == source {
				owners[member.Key] = source
				n.Add(member.Key, member)
			}
		}
	}
	return nil
}

// scalarKind keeps to JSON's types: a date is a string.
func scalarKind(y *yaml.Node) jsontree.Kind {
	switch y.ShortTag() {
	case "!!null":
		return jsontree.Null
	case "!!bool":
		return jsontree.Boolean
	case "!!int", "!!float":
		if _, ok := jsontree.JSONNumber(y.Value); ok {
			return jsontree.Number
		}
	}
	return jsontree.String
}
