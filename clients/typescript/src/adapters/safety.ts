/** A vendor's safety checks, which only the caller may acknowledge. */

/** The vendor's `code` and `message`, about a `call` of the model's that has not run. */
export interface SafetyCheck {
  code: string;
  message: string;
  call: object;
}

export type Confirm = (check: SafetyCheck) => boolean | Promise<boolean>;

/**
 * A safety check was not confirmed, so none of the turn's calls has run.
 * It is no error result, since the vendor refuses a reply that lacks the acknowledgement.
 */
export class NotConfirmed extends Error {
  override readonly name = "NotConfirmed";
  readonly check: SafetyCheck;

  constructor(check: SafetyCheck) {
    const reason = "Nothing was run, since `confirm` has not approved the safety check";
    super(`${reason} "${check.code}". ${check.message}`.trimEnd());
    this.check = check;
  }
}

/** Throws NotConfirmed unless `confirm` gives exactly true for each: "no" is truthy too. */
export async function requireConfirmation(
  checks: readonly SafetyCheck[],
  confirm: Confirm | undefined,
): Promise<void> {
  for (const check of checks) {
    const answer: unknown = await confirm?.(check);
    if (answer !== true) throw new NotConfirmed(check);
  }
}
