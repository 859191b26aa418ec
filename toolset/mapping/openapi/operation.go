package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An operation is one method of one path.
type operation struct {
	key, method, path string
	node, pathItem    *node
}

func (op operation) note(reason string) mapping.Note {
	return mapping.Note{Key: op.key, Reason: reason, Position: position(op.node)}
}

// operations lists the operations in the order of the description. A path that
// cannot be read is noted as skipped.
func (im *importer) operations(api *mapping.API) ([]operation, error) {
	paths, err := im.follow(im.root.Get("paths"))
	if err != nil {
		return nil, err
	}
	if !paths.Is(jsontree.Object) {
		return nil, errors.New(`the description has no "paths", so there is nothing to call`)
	}
	var operations []operation
	for path, written := range paths.Members {
		if isExtension(path) {
			continue
		}
		item, err := im.follow(written)
		if err == nil && !item.Empty() && !item.Is(jsontree.Object) {
			err = errorAt(item, "a path must be an object")
		}
		if err != nil {
			api.Skipped = append(api.Skipped, mapping.Note{Key: path, Reason: err.Error(), Position: position(written)})
			continue
		}
		for method, op := range item.Members {
			switch method = strings.ToUpper(method); method {
			case "GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE", "QUERY":
				operations = append(operations, operation{method: method, path: path, node: op, pathItem: item})
			}
		}
		for method, op := range item.Get("additionalOperations").Members {
			operations = append(operations, operation{method: method, path: path, node: op, pathItem: item})
		}
		if len(operations) > maxOperations {
			return nil, fmt.Errorf("the description has more than %d operations", maxOperations)
		}
	}
	return im.assignKeys(operations, api), nil
}

// assignKeys gives no operation an operationId that another also has, so that
// reordering the description cannot move a key.
func (im *importer) assignKeys(operations []operation, api *mapping.API) []operation {
	count := make(map[string]int)
	for i := range operations {
		op := &operations[i]
		// An operation may itself be a reference. If that dangles, draft reports it.
		followed, _ := im.follow(op.node)
		op.key = strings.TrimSpace(followed.Get("operationId").Scalar())
		count[op.key]++
		if route := op.method + " " + op.path; route != op.key {
			count[route]++
		}
	}
	var keyed []operation
	taken := make(map[string]bool)
	for _, op := range operations {
		if op.key == "" || count[op.key] > 1 {
			op.key = op.method + " " + op.path
		}
		if taken[op.key] {
			api.Skipped = append(api.Skipped, op.note("the path has this method twice"))
			continue
		}
		taken[op.key] = true
		keyed = append(keyed, op)
	}
	return keyed
}

// A draft is an endpoint that is being built from an operation.
type draft struct {
	converter
	operation

	binding   mapping.REST
	arguments []*argument
	aliases   map[string]string
	// fields is the schema of a body whose fields are arguments, and subtypes the branches for its subtypes.
	fields   flatSchema
	subtypes string
	// additional is the schema of arguments beyond those, if any are accepted.
	additional string
	output     string
	// outputHeaders is the schema of the response's headers, if it declares any.
	outputHeaders json.RawMessage
	returnsFile   bool
	flags         []string
}

func (im *importer) draft(op operation) (*draft, error) {
	var err error
	if op.node, err = im.follow(op.node); err != nil {
		return nil, err
	}
	if !op.node.Is(jsontree.Object) {
		return nil, errorAt(op.node, "an operation must be an object")
	}
	d := &draft{converter: converter{importer: im}, operation: op, binding: mapping.REST{Method: op.method}}
	parameters, err := d.declaredParameters()
	if err != nil {
		return nil, err
	}
	d.readParameters(parameters)
	d.readBody(parameters)
	d.readResponses()
	d.readMediaHeaders(parameters)
	if d.err != nil {
		return nil, d.err
	}
	d.bindArguments()
	if err := rest.Check(&d.binding); err != nil {
		return nil, err
	}
	if servers := cmp.Or(op.node.Get("servers"), op.pathItem.Get("servers")); len(servers.Items()) > 0 &&
		(!im.root.Has("servers") || jsonOf(servers) != jsonOf(im.root.Get("servers"))) {
		d.flags = append(d.flags, "it names servers of its own, but will be sent to the mapping's target")
	}
	return d, im.publish(d.uses)
}

func (d *draft) endpoint() mapping.Endpoint {
	summary := strings.TrimSpace(d.node.Get("summary").Scalar())
	description := strings.TrimSpace(d.node.Get("description").Scalar())
	if summary == "" && description == "" {
		description = strings.TrimSpace(cmp.Or(d.pathItem.Get("description").Scalar(), d.pathItem.Get("summary").Scalar()))
	}
	if !strings.HasPrefix(description, strings.TrimSuffix(summary, ".")) {
		description = strings.TrimSpace(summary + "\n\n" + description)
	}
	if isTrue(d.node.Get("deprecated")) {
		description = strings.TrimSpace("Deprecated. " + description)
	}
	// A copy, so that the endpoint does not keep the whole description alive.
	binding := d.binding
	e := mapping.Endpoint{
		Key:         d.key,
		Title:       summary,
		Description: description,
		Hints:       rest.Hints(d.method),
		Input:       d.input(),
		Aliases:     d.aliases,
		REST:        &binding,

		OutputHeaders: d.outputHeaders,
		ReturnsFile:   d.returnsFile,
	}
	if d.output != "" {
		e.Output = json.RawMessage(d.output)
	}
	return e
}
