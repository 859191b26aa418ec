// Package upstream imports the tools, prompts, resources and instructions of an
// existing MCP server as a [mapping.API].
//
// A published mapping holds the definitions that were imported, whatever the
// server says later. [Drift] shows what it says differently.
//
// Schemas of draft 4 and later become JSON Schema 2020-12. A reference must be a JSON
// pointer within its own schema, and one tool's schema may expand to 2 MiB. An argument
// whose name clients refuse, such as $top, gets a legal alias. An entry with
// "_meta": {"mcpgov/needs": ["sampling"]} is published only if the mapping relays what it
// lists there, and is listed only to clients that may have those capabilities.
package upstream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	maxSize         = 16 << 20
	maxExpanded     = 64 << 20
	maxSchema       = 2 << 20
	maxEntries      = 10_000
	maxInstructions = 64 << 10
)

// A list is one of those in which a server offers something.
type list struct {
	// member holds the list in a result, and id names each of its entries.
	member, id string
	kind       mapping.Kind
	// complete gives an endpoint what is particular to the kind, and returns any reasons to be wary of it.
	complete func(im *importer, e *mapping.Endpoint, entry *node) (flags []string, err error)
}

var (
	tools     = list{"tools", "name", "", (*importer).tool}
	prompts   = list{"prompts", "name", mapping.Prompt, (*importer).prompt}
	resources = list{"resources", "uri", mapping.Resource, (*importer).resource}
	templates = list{"resourceTemplates", "uriTemplate", mapping.Template, (*importer).template}
	lists     = []list{tools, prompts, resources, templates}
)

// key returns an entry's, or "" if it has no name.
func (l list) key(entry *node) string {
	id := entry.Get(l.id).Str()
	if l.kind == "" || id == "" {
		return id
	}
	return string(l.kind) + ":" + id
}

// Import reads what a server offers: a JSON object with any of its "tools", "prompts",
// "resources", "resourceTemplates" and "instructions", each as MCP has them. So it reads the
// result of tools/list, with or without its JSON-RPC envelope. An entry that cannot be
// imported is listed in Skipped, and costs no other.
//
// It refuses more than 16 MiB, 10,000 entries in a list or 256 levels of nesting,
// and one page of a longer list.
func Import(toolsList []byte) (*mapping.API, error) {
	if len(toolsList) > maxSize {
		return nil, fmt.Errorf("the list of tools is larger than %d MiB", maxSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), toolsList)
	if err != nil {
		return nil, fmt.Errorf("decoding the list of tools: %w", err)
	}
	offer, err := offerOf(text)
	if err != nil {
		return nil, err
	}
	im := importer{keys: make(map[string]int), uris: make(map[string]bool), api: &mapping.API{
		Source:       mapping.Source{Type: mapping.MCP, Text: string(text)},
		Endpoints:    []mapping.Endpoint{},
		Instructions: offer.Get("instructions").Str(),
		Definitions:  make(map[string]json.RawMessage),
	}}
	for _, l := range lists {
		if err := im.addAll(l, offer.Get(l.member).Items()); err != nil {
			return nil, err
		}
	}
	if err := im.addAll(resources, unlistedApps(im.api.Endpoints)); err != nil {
		return nil, err
	}
	if len(im.api.Instructions) > maxInstructions {
		im.api.Instructions = ""
		im.api.Skipped = append(im.api.Skipped, mapping.Note{Key: string(Instructions), Reason: fmt.Sprintf("they are longer than %d KiB", maxInstructions>>10)})
	}
	return im.api, nil
}

// offerOf returns the object that holds the lists.
func offerOf(text []byte) (*node, error) {
	offer, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("the list of tools cannot be read as JSON: %w", err)
	}
	if refusal := offer.Get("error"); refusal != nil && offer.Get("result") == nil {
		return nil, fmt.Errorf("this is an error, not a list of tools: %.200q", refusal.Get("message").Str())
	}
	offer = cmp.Or(offer.Get("result"), offer)
	found := offer.Has("instructions")
	if found && !offer.Get("instructions").Is(jsontree.String) {
		return nil, errors.New("instructions must be text")
	}
	for _, l := range lists {
		switch entries := offer.Get(l.member); {
		case entries.Empty():
		case !entries.Is(jsontree.Array):
			return nil, fmt.Errorf("%s must be a list: an offer has the form {%[1]q: […]}", l.member)
		case len(entries.Children) > maxEntries:
			return nil, fmt.Errorf("the list has more than %d %ss", maxEntries, l.kind.Noun())
		default:
			found = true
		}
	}
	switch {
	case !found:
		return nil, errors.New(`this is not what an MCP server offers, which has the form {"tools": […]}, ` +
			`or likewise "prompts", "resources" and "resourceTemplates"`)
	case offer.Get("nextCursor").Str() != "":
		return nil, errors.New("this is one page of a longer list; join the pages, and remove nextCursor")
	}
	return offer, nil
}

type importer struct {
	api *mapping.API
	// keys counts the entries of each key, and uris holds those of the resources so far, normalised.
	keys map[string]int
	uris map[string]bool
	// expanded counts the bytes of schemas that have been worked through.
	expanded int
}

func (im *importer) addAll(l list, entries []*node) error {
	earlier := maps.Clone(im.keys)
	for _, entry := range entries {
		im.keys[l.key(entry)]++
	}
	for i, entry := range entries {
		note := mapping.Note{Key: l.key(entry), Position: fmt.Sprintf("%s[%d]", l.member, i)}
		var flags []string
		e, err := endpointOf(l, entry)
		if err == nil {
			err = im.claim(e, earlier[e.Key] > 0)
		}
		if err == nil {
			flags, err = l.complete(im, &e, entry)
		}
		if im.expanded > maxExpanded {
			return fmt.Errorf("the schemas grow to more than %d MiB when their references are followed", maxExpanded>>20)
		}
		if err != nil {
			note.Key, note.Reason = cmp.Or(note.Key, note.Position), err.Error()
			im.api.Skipped = append(im.api.Skipped, note)
			continue
		}
		im.api.Endpoints = append(im.api.Endpoints, e)
		for _, note.Reason = range flags {
			im.api.Flagged = append(im.api.Flagged, note)
		}
	}
	return nil
}

// claim returns an error if an endpoint cannot be told from another. Of resources with one
// URI the first stands for all, since a read of any is the same request.
func (im *importer) claim(e mapping.Endpoint, keyOfTool bool) error {
	switch normal := operation.Item(e.Kind, e.Upstream); {
	case keyOfTool:
		return errors.New("a tool has its key as a name")
	case im.uris[normal] && e.Kind.HasURI():
		return errors.New("an earlier entry has this URI")
	case e.Kind.HasURI():
		im.uris[normal] = true
	case im.keys[e.Key] > 1:
		return fmt.Errorf("several %ss have this name, so it is unclear which a call would reach", e.Kind.Noun())
	}
	return nil
}

func (im *importer) tool(e *mapping.Endpoint, tool *node) (flags []string, err error) {
	name, annotations := e.Upstream, tool.Get("annotations")
	if tool.Get("execution").Get("taskSupport").Str() == "required" {
		return nil, errors.New("the tool runs only as a task, and tasks are not passed on")
	}
	readOnly := annotations.Get("readOnlyHint").IsBool(true)
	e.Title, e.Hints = cmp.Or(e.Title, annotations.Get("title").Str()), mapping.Hints{
		ReadOnly:    readOnly,
		Destructive: !readOnly && !annotations.Get("destructiveHint").IsBool(false),
		Idempotent:  readOnly || annotations.Get("idempotentHint").IsBool(true),
	}
	input, err := im.convert(name, "inputSchema", tool)
	if err != nil {
		return nil, err
	}
	arguments, err := input.arguments(input.root, 0)
	if err != nil {
		return nil, fmt.Errorf("inputSchema: %w", err)
	}
	if arguments.conditional {
		flags = append(flags, "the schema has rules on which arguments go together; they are not listed, and only the server checks them")
	}
	if !arguments.described && arguments.additional == nil {
		arguments.additional = jsontree.NewObject() // A bare {"type": "object"} takes anything.
	}
	e.Input, e.Aliases = arguments.input()
	maps.Copy(im.api.Definitions, referenced(e.Input, input.encoded))

	if tool.Has("outputSchema") {
		if output, err := im.convert(name, "outputSchema", tool); err != nil {
			flags = append(flags, "the result is left undescribed: "+err.Error())
		} else {
			e.Output = output.root.JSON()
			maps.Copy(im.api.Definitions, output.encoded)
		}
	}
	return flags, nil
}
