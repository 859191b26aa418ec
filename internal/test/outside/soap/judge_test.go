package soap_test

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"mime"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const xmlNamespace = "http://www.w3.org/XML/1998/namespace"

// errUnjudged means that xmllint cannot compile the schemas, and so has no opinion.
var errUnjudged = errors.New("xmllint cannot compile the schemas")

// A judge has xmllint validate whole envelopes, as they were sent, by a WSDL's schemas.
type judge struct {
	t    *testing.T
	wsdl *node
	dir  string
	// includes lists the files in dir that make up each namespace.
	includes map[string][]string
	seen     map[string]bool
}

// A repair replaces text in a schema that xmllint cannot compile as it is.
type repair struct{ from, to string }

func newJudge(t *testing.T, files fs.FS, name string, repairs ...repair) *judge {
	t.Helper()
	if _, err := exec.LookPath("xmllint"); err != nil {
		require.Empty(t, os.Getenv("CI"), "install xmllint: %v", err)
		t.Skipf("install xmllint: %v", err)
	}
	j := &judge{t: t, dir: t.TempDir(), includes: map[string][]string{}, seen: map[string]bool{}}
	read := func(name string) *node {
		data, err := fs.ReadFile(files, name)
		require.NoError(t, err)
		text := string(data)
		for _, r := range repairs {
			text = strings.ReplaceAll(text, r.from, r.to)
		}
		root, err := parse([]byte(text))
		require.NoError(t, err, name)
		return root
	}
	j.wsdl = read(name)
	for _, inline := range j.wsdl.first("types").all("schema") {
		j.collect(inline, path.Dir(name), read)
	}
	j.includes[xmlNamespace] = []string{j.write(schema(xmlNamespace, `<xs:attribute name="lang" type="xs:language"/>`))}
	return j
}

// collect saves a schema and those that it refers to. xmllint reads only the first
// import of a namespace, so locations are taken out, and each namespace is imported whole.
func (j *judge) collect(s *node, dir string, read func(name string) *node) {
	text := s.standalone()
	for _, link := range slices.Concat(s.all("import"), s.all("include")) {
		location := link.attr("schemaLocation")
		if location == "" {
			continue
		}
		bare := ""
		if link.Name.Local == "import" {
			bare = fmt.Sprintf(`<import xmlns=%q namespace=%q/>`, link.Name.Space, link.attr("namespace"))
		}
		text = strings.Replace(text, link.source, bare, 1)
		if name := path.Join(dir, location); !j.seen[name] {
			j.seen[name] = true
			j.collect(read(name), path.Dir(name), read)
		}
	}
	space := s.attr("targetNamespace")
	j.includes[space] = append(j.includes[space], j.write(text))
}

// write saves text in a new file of the judge's folder, and returns its name there.
func (j *judge) write(text string) string {
	file, err := os.CreateTemp(j.dir, "*.xml")
	require.NoError(j.t, err)
	_, err = file.WriteString(text)
	require.NoError(j.t, errors.Join(err, file.Close()))
	return filepath.Base(file.Name())
}

func (j *judge) operations() (names []string) {
	for _, portType := range j.wsdl.all("portType") {
		for _, op := range portType.all("operation") {
			names = append(names, op.attr("name"))
		}
	}
	return names
}

type request struct {
	header http.Header
	body   string
}

// check returns an error unless each request is one that the WSDL allows for the operation.
func (j *judge) check(operation string, requests ...request) error {
	// The media type tells the version, with which the action and the envelope must agree.
	mediaType, params, err := mime.ParseMediaType(requests[0].header.Get("Content-Type"))
	if err != nil {
		return err
	}
	extension, envelope := "http://schemas.xmlsoap.org/wsdl/soap/", "http://schemas.xmlsoap.org/soap/envelope/"
	action := strings.Trim(requests[0].header.Get("SOAPAction"), `"`)
	if mediaType == "application/soap+xml" {
		extension, envelope, action = "http://schemas.xmlsoap.org/wsdl/soap12/", "http://www.w3.org/2003/05/soap-envelope", params["action"]
	}
	bindings := j.wsdl.all("binding")
	i := slices.IndexFunc(bindings, func(b *node) bool {
		return b.first("binding").Name.Space == extension && b.named("operation", operation).source != ""
	})
	if i < 0 {
		return fmt.Errorf("no binding takes %s", mediaType)
	}
	if want := bindings[i].named("operation", operation).first("operation").attr("soapAction"); action != want {
		return fmt.Errorf("the action is %q, not %q", action, want)
	}

	args := []string{"--nonet", "--noout", "--schema", j.write(j.driver(envelope, bindings[i], operation))}
	for _, r := range requests {
		args = append(args, j.write(r.body))
	}
	cmd := exec.CommandContext(j.t.Context(), "xmllint", args...)
	cmd.Dir = j.dir
	said, err := cmd.CombinedOutput()
	const schemaError = 5 // xmllint's exit status
	switch {
	case cmd.ProcessState.ExitCode() == schemaError:
		return fmt.Errorf("%w: %s", errUnjudged, said)
	case err != nil:
		lines := slices.DeleteFunc(strings.Split(string(said), "\n"), func(line string) bool { return !strings.Contains(line, "error") })
		return fmt.Errorf("xmllint: %w: %s", err, strings.Join(lines, "\n"))
	}
	return nil
}

// driver returns the schema of an operation's request envelope.
func (j *judge) driver(envelope string, binding *node, operation string) string {
	bound := binding.named("operation", operation)
	abstract := j.wsdl.named("portType", binding.ref("type").Local).named("operation", operation)
	message := j.wsdl.named("message", abstract.first("input").ref("message").Local)

	var headers, body string
	parts := message.all("part")
	for _, h := range bound.first("input").all("header") {
		part := j.wsdl.named("message", h.ref("message").Local).named("part", h.attr("part"))
		headers += `<xs:element minOccurs="0" ` + refer("ref", part.ref("element")) + "/>"
		parts = slices.DeleteFunc(parts, func(p *node) bool { return p == part })
	}
	use := bound.first("input").first("body")
	for _, part := range parts {
		switch chosen := strings.Fields(use.attr("parts")); {
		case len(chosen) > 0 && !slices.Contains(chosen, part.attr("name")):
		case part.attr("element") != "":
			body += "<xs:element " + refer("ref", part.ref("element")) + "/>"
		default:
			body += fmt.Sprintf(`<xs:element form="unqualified" name=%q %s/>`, part.attr("name"), refer("type", part.ref("type")))
		}
	}

	includes := maps.Clone(j.includes)
	if cmp.Or(bound.first("operation").attr("style"), binding.first("binding").attr("style")) == "rpc" {
		// In a group the wrapper is a local element, and cannot clash with a global one.
		space := cmp.Or(use.attr("namespace"), j.wsdl.attr("targetNamespace"))
		var imports strings.Builder
		for other := range includes {
			if other != space {
				fmt.Fprintf(&imports, `<xs:import namespace=%q/>`, other)
			}
		}
		group := `<xs:group name="rpc"><xs:sequence>` + element(operation, "1", "sequence", body) + `</xs:sequence></xs:group>`
		includes[space] = append(slices.Clone(includes[space]), j.write(schema(space, imports.String()+group)))
		body = "<xs:group " + refer("ref", xml.Name{Space: space, Local: "rpc"}) + "/>"
	}

	var imports strings.Builder
	for _, space := range slices.Sorted(maps.Keys(includes)) {
		var whole strings.Builder
		for _, file := range includes[space] {
			fmt.Fprintf(&whole, `<xs:include schemaLocation=%q/>`, file)
		}
		fmt.Fprintf(&imports, `<xs:import namespace=%q schemaLocation=%q/>`, space, j.write(schema(space, whole.String())))
	}
	return schema(envelope, imports.String()+`<xs:element name="Envelope"><xs:complexType><xs:sequence>`+
		element("Header", "0", "all", headers)+element("Body", "1", "sequence", body)+`</xs:sequence></xs:complexType></xs:element>`)
}

func schema(space, content string) string {
	return fmt.Sprintf(`<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace=%q elementFormDefault="qualified">%s</xs:schema>`, space, content)
}

func element(name, minOccurs, group, content string) string {
	return fmt.Sprintf(`<xs:element name=%q minOccurs=%q><xs:complexType><xs:%s>%s</xs:%[3]s></xs:complexType></xs:element>`, name, minOccurs, group, content)
}

// refer writes an attribute that holds a qualified name.
func refer(attr string, name xml.Name) string {
	return fmt.Sprintf(`xmlns:r=%q %s="r:%s"`, name.Space, attr, name.Local)
}
