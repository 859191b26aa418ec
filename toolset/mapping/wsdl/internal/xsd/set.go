package xsd

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

const (
	// maxParts bounds one type: its particles, its attributes, or its members.
	maxParts = 10_000
	// maxWork bounds the sum of those over a set.
	maxWork = 2_000_000
)

// errTooLarge is the error of a set whose types, taken together, expand too far.
var errTooLarge = fmt.Errorf("the schemas expand to more than %d elements and attributes", maxWork)

// A Set is the schemas of one description.
type Set struct {
	files   *dom.Files
	added   map[inclusion]bool
	globals map[symbol]declaration
	order   []symbol
	// unread holds why a schema could not be read, by its namespace.
	unread      map[string]error
	derivations *derivations
	// encoded is the set that [Set.Encoded] returns, which for that set is itself.
	encoded *Set

	builtins        map[string]*Type
	types           memo[*Type]
	elements        memo[*Element]
	groups          memo[*Particle]
	attributeGroups memo[[]Attribute]
	checked         map[*Type]error
	depth, work     int
}

// An inclusion is a schema with the namespace that it declares things in.
type inclusion struct {
	root      *dom.Node
	namespace string
}

// A symbol is a global name within its kind: type, element, group and so on.
type symbol struct {
	kind string
	name xml.Name
}

// A declaration is a node with the schema that it is read in. One file may be
// several schemas, if it has no namespace and takes on those that include it.
type declaration struct {
	*dom.Node
	schema *schema
}

type schema struct {
	inclusion
	// Within xs:redefine, the name being redefined stands for the original.
	redefines symbol
	original  declaration
}

// NewSet returns an empty set that reads imports and includes from files.
func NewSet(files *dom.Files) *Set {
	return &Set{
		files: files, added: map[inclusion]bool{}, globals: map[symbol]declaration{}, unread: map[string]error{},
		builtins: map[string]*Type{}, checked: map[*Type]error{},
		types: memo[*Type]{}, elements: memo[*Element]{}, groups: memo[*Particle]{}, attributeGroups: memo[[]Attribute]{},
	}
}

// Add takes in an xs:schema and those that it imports or includes. All must be
// added before anything is looked up.
func (s *Set) Add(root *dom.Node) { s.add(inclusion{root, root.Get("targetNamespace")}) }

// Unread records why the schema of a namespace could not be read.
func (s *Set) Unread(namespace string, err error) {
	s.unread[namespace] = cmp.Or(s.unread[namespace], err)
}

func (s *Set) add(in inclusion) {
	if s.added[in] || s.spend(len(in.root.Children)) != nil {
		return
	}
	s.added[in] = true
	owner := &schema{inclusion: in}
	for d := range (declaration{in.root, owner}).children {
		switch d.Name.Local {
		case "import":
			s.follow(d, d.Get("namespace"))
		case "include":
			s.follow(d, in.namespace)
		case "redefine":
			s.follow(d, in.namespace)
			for changed := range d.children {
				if original, ok := s.globals[changed.symbol()]; ok {
					s.globals[changed.symbol()] = declaration{changed.Node, &schema{in, changed.symbol(), original}}
				}
			}
		default:
			if _, taken := s.globals[d.symbol()]; !taken && d.Get("name") != "" {
				s.globals[d.symbol()], s.order = d, append(s.order, d.symbol())
			}
		}
	}
}

func (s *Set) follow(d declaration, namespace string) {
	location := d.Get("schemaLocation")
	if location == "" {
		return
	}
	f, err := s.files.Follow(d.Node, location)
	switch {
	case err != nil:
		s.Unread(namespace, err)
	case f.Root.Name != xml.Name{Space: Namespace, Local: "schema"}:
		s.Unread(namespace, f.Root.Errorf("this is not an XML Schema"))
	default:
		s.add(inclusion{f.Root, cmp.Or(f.Root.Get("targetNamespace"), namespace)})
	}
}

// Err returns an error once the types have expanded too far.
func (s *Set) Err() error { return cmp.Or(s.spend(0), cmp.Or(s.encoded, s).spend(0)) }

func (s *Set) spend(work int) error {
	if s.work += work; s.work > maxWork {
		return errTooLarge
	}
	return nil
}

// find returns a global declaration, or says at which reference it is missed.
func (s *Set) find(at *dom.Node, kind string, name xml.Name) (declaration, error) {
	d, ok := s.globals[symbol{kind, name}]
	if ok {
		return d, nil
	}
	missing := at.Errorf("the %s %.300s is not defined", kind, dom.Expanded(name))
	if cause := s.unread[name.Space]; cause != nil {
		return d, fmt.Errorf("%w: %w", missing, cause)
	}
	return d, missing
}

// target returns the group or attribute group that d refers to.
func (s *Set) target(d declaration) (declaration, error) {
	name, err := d.resolve(d.Get("ref"))
	if err != nil {
		return d, err
	}
	if d.schema.redefines == (symbol{d.Name.Local, name}) {
		return d.schema.original, nil
	}
	return s.find(d.Node, d.Name.Local, name)
}

// A memo holds what declarations were read as.
type memo[T any] map[declaration]outcome[T]

type outcome[T any] struct {
	value T
	err   error
}

var errReading = errors.New("still being read")

// read reads a declaration once. It refuses one that needs itself, and a chain
// of them that is too long.
func (m memo[T]) read(s *Set, d declaration, build func(declaration) (T, error)) (T, error) {
	o, ok := m[d]
	switch {
	case errors.Is(o.err, errReading):
		return o.value, d.Errorf("%.100q is defined in terms of itself", d.Get("name"))
	case ok:
		return o.value, o.err
	case s.depth >= jsontree.MaxDocumentDepth:
		return o.value, d.tooDeep()
	}
	m[d] = outcome[T]{err: errReading}
	s.depth++
	o.value, o.err = build(d)
	s.depth--
	m[d] = o
	return o.value, o.err
}

func (d declaration) tooDeep() error {
	return d.Errorf("the definitions nest more than %d deep", jsontree.MaxDocumentDepth)
}

func (d declaration) tooLarge() error {
	return d.Errorf("the definition expands to more than %d parts", maxParts)
}

// children yields the children that XML Schema defines.
func (d declaration) children(yield func(declaration) bool) {
	for _, child := range d.Children {
		if child.Name.Space == Namespace && !yield(declaration{child, d.schema}) {
			return
		}
	}
}

// child returns the first child that has one of the names. Its Node is nil if none has.
func (d declaration) child(names ...string) declaration {
	for _, name := range names {
		if n := d.First(Namespace, name); n != nil {
			return declaration{n, d.schema}
		}
	}
	return declaration{}
}

func (d declaration) symbol() symbol {
	kind := d.Name.Local
	if kind == "simpleType" || kind == "complexType" {
		kind = "type"
	}
	return symbol{kind, xml.Name{Space: d.schema.namespace, Local: d.Get("name")}}
}

func (d declaration) resolve(qualified string) (xml.Name, error) {
	name, err := d.Resolve(qualified)
	if name.Space == "" && d.schema.root.Get("targetNamespace") == "" {
		name.Space = d.schema.namespace
	}
	return name, err
}

// localName returns the name of a local element or attribute.
func (d declaration) localName() (xml.Name, error) {
	name := xml.Name{Local: d.Get("name")}
	if cmp.Or(d.Get("form"), d.schema.root.Get(d.Name.Local+"FormDefault")) == "qualified" {
		name.Space = d.schema.namespace
	}
	return name, CheckName(d.Node, name.Local)
}

func (d declaration) doc() string {
	return d.child("annotation").First(Namespace, "documentation").Text()
}

// blocks reports whether d forbids extension, restriction or substitution to stand in for it.
func (d declaration) blocks(method string) bool {
	block, ok := d.Lookup("block")
	if !ok {
		block = d.schema.root.Get("blockDefault")
	}
	return strings.Contains(block, "#all") || strings.Contains(block, method)
}
