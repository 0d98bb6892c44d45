import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { type Action, useAction } from "../aep/hooks";
import { Button, type Parent, Problem } from "./kit";

/** A submitted form's fields, by name. */
export class Values {
  private readonly data: FormData;

  constructor(form: HTMLFormElement) {
    this.data = new FormData(form);
  }
  /** As it was typed. */
  raw(name: string): string {
    return String(this.data.get(name) ?? "");
  }
  /** Trimmed, and absent when blank. */
  text(name: string): string | undefined {
    return this.raw(name).trim() || undefined;
  }
  number(name: string): number | undefined {
    return this.text(name) === undefined ? undefined : Number(this.text(name));
  }
  checked(name: string): boolean {
    return this.data.has(name);
  }
  all(name: string): string[] {
    return this.data.getAll(name).map(String);
  }
}

interface FormProps extends Parent {
  action: Action;
  class?: string;
  onSubmit: (values: Values, form: HTMLFormElement) => Promise<unknown>;
}

/** Its fields keep their own state, so what was typed survives a refusal and a redraw. Ctrl-Enter submits. */
export function Form({ action, onSubmit, children, class: layout = "form" }: FormProps) {
  return (
    <form
      class={layout}
      onKeyDown={(event) =>
        event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit()
      }
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        action.run(() => onSubmit(new Values(form), form));
      }}
    >
      {children}
    </form>
  );
}

interface FieldProps {
  label: string;
  name: string;
  hint?: ComponentChildren;
  initial?: string | number | null;
  placeholder?: string;
  required?: boolean;
  mono?: boolean;
  type?: "number" | "password" | "url";
  /** Makes it a text area. */
  rows?: number;
  /** Makes it a menu. */
  options?: [value: string, label: string][];
  suggestions?: string[];
}

export function Field({ label, hint, initial, mono, type, rows, options, suggestions, ...rest }: FieldProps) {
  const id = useId();
  const common = {
    id,
    class: mono ? "mono" : "",
    "aria-describedby": hint ? `${id}-hint` : undefined,
    ...rest,
  };
  const defaultValue = String(initial ?? "");
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...common}>
          {options.map(([value, text]) => (
            <option key={value} value={value} selected={value === initial}>
              {text}
            </option>
          ))}
        </select>
      ) : rows ? (
        <textarea {...common} rows={rows} defaultValue={defaultValue} spellcheck={!mono} />
      ) : (
        <input
          {...common}
          {...(type === "number" && { min: 0, step: "any" })}
          type={type as "text"}
          defaultValue={defaultValue}
          autocomplete="off"
          list={suggestions && `${id}-list`}
        />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface CheckProps extends Parent {
  name: string;
  value?: string;
  initial?: boolean;
  hint?: string;
}

export function Check({ name, value, initial, hint, children }: CheckProps) {
  return (
    <label class="check">
      <input type="checkbox" name={name} value={value} defaultChecked={initial} />
      <span>
        {children}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

interface DialogProps extends Parent {
  title: string;
  onClose: () => void;
}

/** Open for as long as it is drawn. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it gives the focus back to what opened it.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onCancel={onClose}>
      <h2>{title}</h2>
      {children}
      <Button kind="quiet" icon="cross" label="Close" onClick={onClose} />
    </dialog>
  );
}

interface AskProps extends DialogProps {
  verb: string;
  danger?: boolean;
  onSubmit: (values: Values) => Promise<unknown>;
}

/** A dialog with a form, which closes once `onSubmit` has succeeded. */
export function Ask({ title, verb, danger, onSubmit, onClose, children }: AskProps) {
  const action = useAction();
  return (
    <Dialog title={title} onClose={onClose}>
      <Form action={action} onSubmit={(values) => onSubmit(values).then(onClose)}>
        {children}
        <Problem error={action.error} />
        <div class="actions">
          <Button onClick={onClose}>Back</Button>
          <Button kind={danger ? "danger" : "primary"} disabled={action.busy}>
            {verb}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
