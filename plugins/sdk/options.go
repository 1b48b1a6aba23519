package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Option is the declaration of one field of an action's options.
type Option struct {
	Name string
	// Type is string, bool, int, number, duration or strings.
	Type         string
	Doc, Default string
	Required     bool

	field []int
}

func optionsOf[O any]() ([]Option, error) {
	t := reflect.TypeFor[O]()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its options are a %s; use a struct, or struct{} for none", t)
	}
	var options []Option
	for _, f := range reflect.VisibleFields(t) {
		tag := f.Tag.Get("option")
		if f.Anonymous && f.Type.Kind() == reflect.Struct || tag == "-" || tag == "" && !f.IsExported() && !f.Anonymous {
			continue
		}
		name, flag, _ := strings.Cut(tag, ",")
		o := Option{
			Name: name, Type: typeName(f.Type), Doc: f.Tag.Get("doc"), Default: f.Tag.Get("default"),
			Required: flag == "required", field: f.Index,
		}
		switch {
		case o.Type == "" || !f.IsExported():
			return nil, fmt.Errorf("field %s must be an exported string, bool, integer, float, time.Duration or []string", f.Name)
		case name == "" || flag != "" && !o.Required:
			return nil, fmt.Errorf(`field %s needs the tag option:"name" or option:"name,required"`, f.Name)
		case o.Required && o.Default != "":
			return nil, fmt.Errorf("option %q is required, so it cannot have a default", name)
		case o.Default != "" && o.set(reflect.New(f.Type).Elem(), o.defaultJSON()) != nil:
			return nil, fmt.Errorf("the default of option %q is not of type %s", name, o.Type)
		}
		options = append(options, o)
	}
	return options, nil
}

func typeName(t reflect.Type) string {
	switch v := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Duration]():
		return "duration"
	case t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "bool"
	case v.CanInt() || v.CanUint():
		return "int"
	case v.CanFloat():
		return "number"
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String:
		return "strings"
	}
	return ""
}

func (o Option) defaultJSON() json.RawMessage {
	raw := []byte(o.Default)
	switch o.Type {
	case "string", "duration":
		raw, _ = json.Marshal(o.Default)
	case "strings":
		items := strings.Split(o.Default, ",")
		for i := range items {
			items[i] = strings.TrimSpace(items[i])
		}
		raw, _ = json.Marshal(items)
	}
	return raw
}

func (o Option) set(field reflect.Value, raw json.RawMessage) error {
	if o.Type != "duration" {
		return json.Unmarshal(raw, field.Addr().Interface())
	}
	var s string
	if err := json.Unmarshal(raw, &s); err != nil {
		return err
	}
	d, err := time.ParseDuration(s)
	field.SetInt(int64(d))
	return err
}

// decodeOptions never puts a value in an error: it may be a secret.
func decodeOptions[O any](raw json.RawMessage) (O, error) {
	var decoded O
	options, err := optionsOf[O]()
	if err != nil {
		return decoded, err
	}
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return decoded, errors.New("The options are not a JSON object.")
	}
	names := make([]string, len(options))
	for i, o := range options {
		names[i] = o.Name
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return decoded, fmt.Errorf("There is no option %q. The action takes %q.", name, names)
		}
	}
	for _, o := range options {
		value := given[o.Name]
		if value == nil || string(value) == "null" {
			if o.Required {
				return decoded, fmt.Errorf("The option %q is required.", o.Name)
			}
			if o.Default == "" {
				continue
			}
			value = o.defaultJSON()
		}
		if o.set(reflect.ValueOf(&decoded).Elem().FieldByIndex(o.field), value) != nil {
			return decoded, fmt.Errorf("The option %q is not a valid %s.", o.Name, o.Type)
		}
	}
	return decoded, nil
}
