package rest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxReferences bounds the definitions that are read in search of one endpoint's files.
const maxReferences = 1000

// Input offers a name and a media type wherever the arguments hold a file. That is not
// stored with the endpoint, since it holds only while the rules send the body as multipart.
func (e endpoint) Input(rules mapping.Rules) json.RawMessage {
	input, body := e.Endpoint.Input, e.Endpoint.REST.Body
	if body == nil || !body.BinaryRest && !slices.ContainsFunc(body.Fields, takesFile) ||
		FormatOf(cmp.Or(rules.ContentType, contentTypes(body)[0])) != Multipart {
		return input
	}
	editor, root := fileEditor{definitions: e.definitions, body: body}, parseSchema(input)
	object := root
	if body.Argument != "" {
		object = root.Get("properties").Get(body.Argument)
	}
	if !editor.object(object) {
		return input
	}
	return root.JSON()
}

func takesFile(f mapping.BodyField) bool { return f.Binary || f.File }

// parseSchema returns nil for a broken schema, which package shape reports.
func parseSchema(text []byte) *jsontree.Node {
	schema, _ := jsontree.Parse(text, jsontree.Strict, jsontree.MaxSchemaDepth)
	return schema
}

// A fileEditor changes the schemas of a body's files in place. Its methods report
// whether they have changed anything.
type fileEditor struct {
	definitions map[string]json.RawMessage
	body        *mapping.Body
	// open are the definitions that are being edited, and read counts all that have been.
	open []string
	read int
}

func (e *fileEditor) object(schema *jsontree.Node) bool {
	changed := e.parts(schema, e.object)
	if e.body.BinaryRest {
		changed = e.field(mapping.BodyField{Binary: true}, schema.Get("additionalProperties")) || changed
	}
	for _, f := range e.body.Fields {
		if takesFile(f) {
			changed = e.field(f, schema.Get("properties").Get(cmp.Or(f.Argument, f.Name))) || changed
		}
	}
	return changed
}

func (e *fileEditor) field(f mapping.BodyField, schema *jsontree.Node) bool {
	if !schema.Is(jsontree.Object) || schema.Has("enum") || schema.Has("const") {
		return false
	}
	types := schema.Get("type")
	isString := func(name *jsontree.Node) bool { return name.Str() == "string" }
	// In an allOf, a schema that constrains nothing only annotates the others.
	open := !slices.ContainsFunc([]string{"type", "$ref", "allOf", "anyOf", "oneOf", "not", "properties", "items"}, schema.Has) &&
		(schema.Parent == nil || schema.Parent.Key != "allOf")
	if open || isString(types) || slices.ContainsFunc(types.Items(), isString) {
		*schema = *orNamedFile(f, schema)
		return true
	}
	edit := func(part *jsontree.Node) bool { return e.field(f, part) }
	changed := e.parts(schema, edit)
	return edit(schema.Get("items")) || changed
}

// parts edits the schemas that one is composed of. A definition that changes is inlined.
func (e *fileEditor) parts(schema *jsontree.Node, edit func(*jsontree.Node) bool) (changed bool) {
	for _, part := range slices.Concat(schema.Get("allOf").Items(), schema.Get("anyOf").Items(), schema.Get("oneOf").Items()) {
		changed = edit(part) || changed
	}
	name, refers := strings.CutPrefix(schema.Get("$ref").Str(), "#/$defs/")
	if !refers || slices.Contains(e.open, name) || e.read >= maxReferences {
		return changed
	}
	e.open, e.read = append(e.open, name), e.read+1
	defer func() { e.open = e.open[:len(e.open)-1] }()
	definition := parseSchema(e.definitions[name])
	if !edit(definition) {
		return changed
	}
	schema.Take("$ref")
	schema.Set("allOf", jsontree.NewArray(append(schema.Get("allOf").Items(), definition)...))
	return true
}

// orNamedFile returns a schema that takes the object which [field.fileIn] reads, or else what bare does.
func orNamedFile(f mapping.BodyField, bare *jsontree.Node) *jsontree.Node {
	named := parseSchema([]byte(`{"type":"object","properties":{` +
		`"` + fileName + `":{"type":"string","description":"The file's name, with its extension"},` +
		`"` + fileMediaType + `":{"type":"string","pattern":"^[\\w.+-]+/[\\w.+-]+(; ?\\w+=[\\w.-]+)*$"},` +
		`"` + fileContent + `":{"type":"string","contentEncoding":"base64","description":"The file's bytes in base64"}}}`))
	if mediaType := named.Get("properties").Get(fileMediaType); strings.ContainsAny(f.ContentType, "*,") {
		mediaType.Set("description", jsontree.NewString("The API takes "+f.ContentType))
	} else {
		mediaType.Set("default", jsontree.NewString(cmp.Or(f.ContentType, "application/octet-stream")))
	}
	required := jsontree.NewArray(jsontree.NewString(fileContent))
	named.Set("required", required)

	either := jsontree.NewObject()
	bare = bare.Without()
	for _, key := range []string{"title", "description", "deprecated", "readOnly", "writeOnly"} {
		if value := bare.Take(key); value != nil {
			either.Set(key, value)
		}
	}
	if f.Binary {
		bare.Set("type", cmp.Or(bare.Get("type"), jsontree.NewString("string"))).Set("contentEncoding", jsontree.NewString("base64"))
	} else {
		required.Children = append(required.Children, jsontree.NewString(fileName))
		if bare.Has("contentEncoding") { // Bare, it would be sent as text.
			return either.Set("allOf", jsontree.NewArray(named))
		}
	}
	return either.Set("anyOf", jsontree.NewArray(named, bare))
}
