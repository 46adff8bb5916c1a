// The names of secrets in each language. See `LexiconRow` for the notation. A name in the Latin script needs
// an entry in `kNameFragments` of keywords.hpp, so that the scan also reports it without diacritics.
#include <array>

#include "mask/languages/vocabulary.hpp"

namespace tl::mask::languages {
namespace {

constexpr auto kSecretNameRows = std::to_array<LexiconRow>({
    {kLoginName, "log-in log-into sign-in sign-into in-as authenticate-as"},
    {kCodeName, "otp"},
    {kDefaultAccount, "admin root:"},
    // Spanish, Catalan, Galician, Portuguese
    {kPasswordName, "contraseña contraseñas contrasenya contrasinal senha senhas palavra_passe"},
    {kAmbiguousName, "clave llave chave secreto segredo"},
    // French, Italian, Romanian
    {kPasswordName, "mot_de_passe mots_de_passe phrase_de_passe phrase_secrète mdp"},
    {kPasswordName, "parola_d_ordine parola_d_accesso parola_di_accesso parolă parolei"},
    {kAmbiguousName, "clé clef jeton chiave segreto cheie cheia"},
    // German, Dutch, Afrikaans
    {kPasswordName, "*passwort* *kennwort* *wachtwoord* *paswoord wagwoord"},
    {kSecretName, "zugangsschlüssel zugriffsschlüssel toegangssleutel"},
    {kAmbiguousName, "schlüssel schluessel sleutel"},
    {kLoginName, "zugangsdaten"},
    // Swedish, Danish, Norwegian, Icelandic
    {kPasswordName, "*lösenord* lösenfras* lösen *adgangskode* *kodeord* *passord* *lykilorð*"},
    {kAmbiguousName, "nyckel nyckeln nøgle nøglen nøkkel nøkkelen"},
    // Finnish, Estonian, Hungarian, Latvian, Lithuanian, Basque
    {kPasswordName, "*salasan* parool* *jelszó* *jelszav* parole slaptažod* pasahitz*"},
    {kAmbiguousName, "avain avaimen* kulcs*"},
    // Polish, Czech, Slovak, Slovene, Croatian
    {kPasswordName, "hasło hasła hasłem heslo hesla heslem geslo lozink* šifra šifru"},
    {kAmbiguousName, "klucz klucza kluczem klíč klíče klíčem ključ"},
    // Turkish, Azerbaijani
    {kPasswordName, "şifre şifrem* şifren* şifres* şifrey* şifrə* parolam* parolan* parolas* parolay*"},
    {kAmbiguousName, "anahtar*"},
    // Indonesian, Malay, Vietnamese, Swahili
    {kPasswordName, "kata_sandi* sandi sandinya passwordnya kata_laluan* mật_khẩu nenosiri nywila"},
    {kAmbiguousName, "kunci* khóa"},
    // Russian, Ukrainian, Belarusian, Bulgarian, Serbian, Kazakh
    {kPasswordName, "парол* лозинк* құпия_сөз* пасс пассворд*"},
    {kSecretName, "токен*"},
    {kAmbiguousName, "ключ ключа ключом ключем ключът ключик кључ секрет"},
    {kCodeName, "пин пин_код* пін пін_код* код_подтверждения код_доступа код_підтвердження"},
    {kLoginName, "логин* логін* креды учетные_данные войди* войти зайди* заходи* залогин* увійд*"},
    // Greek, Armenian, Georgian
    {kPasswordName, "κωδικός_πρόσβασης κωδικό_πρόσβασης κωδικού_πρόσβασης συνθηματικ* գաղտնաբառ* პაროლ*"},
    {kAmbiguousName, "κωδικός κωδικό κλειδί"},
    // Arabic, Persian, Urdu, Hebrew
    {kPasswordName, "*كلمة_المرور *كلمة_مرور* *كلمة_السر *كلمة_سر *باسورد* *باسوورد* *الرقم_السري"},
    {kPasswordName, "رمز_عبور* رمز_ورود* کلمه_عبور گذرواژه* پسورد* پاس_ورڈ *סיסמ* *ססמה *ססמת"},
    {kSecretName, "*توكن* *טוקן *אסימון"},
    {kAmbiguousName, "*مفتاح* کلید رمز رمزم رمزش الرمز *מפתח"},
    {kCodeName, "رمز_التحقق کد_تایید קוד_אימות"},
    // Hindi, Marathi, Bengali, Gujarati, Punjabi, Tamil, Telugu, Kannada, Malayalam
    {kPasswordName, "पासवर्ड* कूटशब्द গুপ্তশব্দ পাসও\u09AF\u09BCার্ড* পাসও\u09DFার্ড* પાસવર્ડ* ਪਾਸਵਰਡ*"},
    {kPasswordName, "கடவுச்சொல்* పాస్_వర్డ్* ಪಾಸ್_ವರ್ಡ್* പാസ്_വേഡ്*"},
    {kSecretName, "टोकन টোকেন*"},
    {kAmbiguousName, "कुंजी চাবি কী"},
    {kCodeName, "पिन ओटीपी পিন"},
    // Thai, Khmer
    {kPasswordName, "รหัสผ่าน พาสเวิร์ด รหัสลับ ពាក្យ_សម្ងាត់"},
    {kSecretName, "โทเค็น โทเคน"},
    {kAmbiguousName, "คีย์ กุญแจ รหัส"},
    // Chinese
    {kPasswordName, "密码 密碼 口令 密語"},
    {kSecretName, "密钥 秘钥 私钥 密匙 密鑰 金鑰 私鑰 令牌 權杖 授权码 授權碼 凭证 憑證"},
    {kCodeName, "验证码 驗證碼"},
    {kLoginName, "登录 登陆 登入 登錄 账号 帐号 帳號 账户 帐户 帳戶 账密 帳密"},
    // Japanese
    {kPasswordName, "パスワード パスフレーズ パスコード パスワ 暗証番号 合言葉"},
    {kSecretName, "トークン シークレット 秘密鍵"},
    {kAmbiguousName, "キー 鍵は 鍵が パスは"},
    {kCodeName, "認証コード 確認コード"},
    {kLoginName, "ログイン アカウント 認証情報"},
    // Korean
    {kPasswordName, "비밀_번호 패스워드 암호 비번"},
    {kSecretName, "api_키 토큰 시크릿 비밀_키 인증_키 액세스_키"},
    {kAmbiguousName, "키는 키가 키를 키로 키입니다"},
    {kCodeName, "인증_번호 인증_코드"},
    {kLoginName, "로그인 계정"},
});

}  // namespace

std::span<const LexiconRow> get_secret_name_rows() { return kSecretNameRows; }

}  // namespace tl::mask::languages
